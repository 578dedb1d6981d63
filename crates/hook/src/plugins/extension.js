/** @param {any} host */
export default function (host) {
  const terret = bridge("extension", process.cwd())
  const session = (/** @type {any} */ context) => context.sessionManager.getSessionId()
  /** The sessions that have had their opening context. @type {Set<string>} */
  const opened = new Set()
  /** @type {(name: string, hook: (event: any, sessionID: string) => Promise<unknown>) => void} */
  const on = (name, hook) =>
    host.on(name, (/** @type {any} */ event, /** @type {any} */ context) => hook(event, session(context)))

  on("before_agent_start", async ({ prompt }, sessionID) => {
    const opening = opened.has(sessionID) ? undefined : (await terret.start(sessionID)).context
    opened.add(sessionID)
    const { context } = await run("extension", process.cwd(), "UserPromptSubmit", { sessionID, prompt })
    const content = [opening, context].filter(Boolean).join("\n\n")
    return content ? { message: { customType: "terret", content, display: false } } : undefined
  })
  on("tool_call", (event, sessionID) =>
    terret
      .before(event.toolCallId, event.input, { ...event, sessionID })
      .catch((/** @type {Error} */ refusal) => ({ block: true, reason: refusal.message })),
  )
  on("tool_result", async (event, sessionID) => {
    const name = event.isError ? "PostToolUseFailure" : "PostToolUse"
    const text = await terret.after(event.toolCallId, name, { ...event, sessionID })
    return text ? { content: [...event.content, part(text)] } : undefined
  })
  on("agent_before_settle", async ({ entries }, sessionID) => {
    const content = await terret.stop(sessionID, { sessionID })
    const entry = { type: "custom_message", customType: "terret", content, display: true }
    return content ? { entries: [...entries, entry], continue: true } : undefined
  })
  on("session_shutdown", (_, sessionID) => run("extension", process.cwd(), "SessionEnd", { sessionID, reason: "other" }))
}
