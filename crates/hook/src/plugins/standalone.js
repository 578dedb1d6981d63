// Runs this project's hook scripts, which read Claude Code's payload on stdin and refuse with exit code 2.
// @ts-check
import { spawnSync } from "node:child_process"
import { fileURLToPath } from "node:url"

/** @typedef {{ deny?: string, context?: string, input?: object }} Answer */
/** @typedef {{ event: string, matcher: string | null, command: string, seconds: number, closed: boolean }} Hook */
/** @type {{ scope: string[], root: string, hooks: Hook[], tools: Record<string, string[]>, names: Record<string, string[]> }} */
const { scope, root, hooks, tools, names } = SETTINGS

/** @type {(surface: string, cwd: string, event: string, payload: any) => Promise<Answer>} */
const run = async (_surface, cwd, event, payload) => {
  const call = payload.output ? payload.input : payload
  const input = { ...(payload.output ? (payload.output.args ?? call.args) : payload.input) }
  for (const [name, natives] of Object.entries(names)) for (const native of natives) input[name] ??= input[native]
  const text = JSON.stringify({
    hook_event_name: event,
    session_id: call.sessionID,
    cwd,
    tool_name: Object.keys(tools).find((name) => tools[name].includes(call.tool)) ?? call.tool,
    tool_input: input,
    tool_response: payload.output?.output ?? payload.result,
    prompt: payload.output?.parts?.[0]?.text ?? payload.prompt?.text,
    stop_hook_active: payload.stop_hook_active,
  })
  const contexts = []
  for (const hook of hooks) {
    if (hook.event !== event || (hook.matcher && !new RegExp(hook.matcher).test(call.tool))) continue
    const folder = fileURLToPath(new URL(root, import.meta.url))
    const done = spawnSync("sh", ["-c", hook.command], { cwd: folder, input: text, encoding: "utf8", timeout: hook.seconds * 1000 })
    if (done.status === 2 || (done.status !== 0 && hook.closed)) return { deny: done.stderr || "A hook refused this." }
    if (done.status !== 0) continue
    try {
      const answer = JSON.parse(done.stdout)
      const own = answer.hookSpecificOutput ?? {}
      if (answer.decision === "block" || ["deny", "ask"].includes(own.permissionDecision)) {
        return { deny: own.permissionDecisionReason || answer.reason || "A hook refused this." }
      }
      contexts.push(own.additionalContext)
    } catch {
      if (!call.tool) contexts.push(done.stdout.trim())
    }
  }
  return { context: contexts.filter(Boolean).join("\n\n") }
}

export { run, scope }
