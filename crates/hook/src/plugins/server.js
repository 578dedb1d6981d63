// Written by terret from .terret/hooks and .terret/settings.toml. Edit those, then run `terret sync`.
// @ts-check
import { spawn } from "node:child_process"
import { fileURLToPath } from "node:url"

/** @typedef {{ deny?: string, context?: string, input?: object }} Answer */
/** @type {{ client: string, scope: string[], root: string | null, missing: string, events: Record<string, { seconds: number, closed: boolean, fallback?: string }> }} */
const { client, scope, root, events, missing } = SETTINGS

// On Windows only cmd starts the `terret.cmd` that npm installs, and only Git knows where its `sh` is.
const isWindows = process.platform === "win32"
const runner = isWindows ? ["cmd.exe", "/d", "/c", "terret"] : ["terret"]
const sh = isWindows ? ["git", "-c", "alias.terret=!sh", "terret"] : ["/bin/sh"]

/**
 * Gives a program the payload. No answer means that it could not start, or failed.
 * @type {(words: string[], cwd: string, seconds: number, payload: object) => Promise<Answer | undefined>}
 */
const ask = ([program, ...words], cwd, seconds, payload) =>
  new Promise((resolve) => {
    const fail = () => resolve(undefined)
    try {
      const child = spawn(program, words, { cwd, stdio: ["pipe", "pipe", "ignore"], timeout: seconds * 1000 })
      let output = ""
      child.on("error", fail)
      child.stdin.on("error", () => {})
      child.stdout.setEncoding("utf8").on("data", (text) => (output += text))
      child.on("close", (code) => {
        try {
          if (code === 0) resolve(JSON.parse(output.trim() || "{}"))
          else fail()
        } catch {
          fail()
        }
      })
      child.stdin.end(JSON.stringify(payload))
    } catch {
      fail()
    }
  })

/**
 * Hands one event to terret. The payload reaches no shell.
 * @type {(surface: string, cwd: string, event: string, payload: object) => Promise<Answer>}
 */
const run = async (surface, cwd, event, payload) => {
  const entry = events[event]
  if (!entry) return {}
  const folder = root ? fileURLToPath(new URL(root, import.meta.url)) : cwd
  const start = (/** @type {string[]} */ words) => ask(words, folder, entry.seconds, { cwd, ...payload })
  const flags = scope.map((name) => `--${name}`)
  let answer = await start([...runner, "hook", "run", event, "--client", `${client}.${surface}`, ...flags])
  if (!answer && entry.fallback) answer = await start([...sh, `${folder}${entry.fallback}`])
  return answer ?? (entry.closed ? { deny: missing } : {})
}

/** @type {(text: string) => { type: "text", text: string }} */
const part = (text) => ({ type: "text", text })

/** What both plugin interfaces need. @type {(surface: string, cwd: string) => any} */
const bridge = (surface, cwd) => {
  /** Context from before a call, held until the call has a result. @type {Map<string, string>} */
  const held = new Map()
  /** @type {Map<string, Promise<Answer>>} */
  const started = new Map()
  /** The sessions whose last stop was refused. @type {Set<string>} */
  const continued = new Set()
  const start = (/** @type {string} */ sessionID) => {
    if (!started.has(sessionID)) {
      started.set(sessionID, run(surface, cwd, "SessionStart", { sessionID, source: "startup" }))
    }
    return started.get(sessionID)
  }
  return {
    start,
    async prompt(/** @type {string} */ sessionID, /** @type {object} */ payload) {
      await start(sessionID)
      continued.delete(sessionID)
      const answer = await run(surface, cwd, "UserPromptSubmit", payload)
      if (answer.deny) throw new Error(answer.deny)
      return answer.context
    },
    async before(/** @type {string} */ id, /** @type {any} */ input, /** @type {object} */ payload) {
      const answer = await run(surface, cwd, "PreToolUse", payload)
      if (answer.deny) throw new Error(answer.deny)
      if (answer.context) held.set(id, answer.context)
      if (answer.input) {
        for (const key of Object.keys(input)) if (!(key in answer.input)) delete input[key]
        Object.assign(input, answer.input)
      }
    },
    async after(/** @type {string} */ id, /** @type {string} */ event, /** @type {object} */ payload, refused = () => {}) {
      const answer = await run(surface, cwd, event, payload)
      if (answer.deny) refused()
      const texts = [held.get(id), answer.context, answer.deny]
      held.delete(id)
      return texts.filter(Boolean).join("\n\n")
    },
    async stop(/** @type {string} */ sessionID, /** @type {object} */ payload) {
      const answer = await run(surface, cwd, "Stop", { ...payload, stop_hook_active: continued.delete(sessionID) })
      if (answer.deny) continued.add(sessionID)
      return answer.deny
    },
  }
}

export default {
  id: ["terret", ...scope].join("-"),

  /** 1.x @param {any} context */
  async server(context) {
    const terret = bridge("v1", context.directory)
    /** @type {Record<string, (input: any, output: any) => Promise<unknown>>} */
    const hooks = {
      "tool.execute.before": (input, output) => terret.before(input.callID, output.args, { input, output }),
      async "tool.execute.after"(input, output) {
        // A skill that is refused must not reach the model after all.
        const refused = () => input.tool === "skill" && (output.output = "")
        const text = await terret.after(input.callID, "PostToolUse", { input, output }, refused)
        if (text && output?.content) output.content.push(part(text))
        else if (text && output) output.output += `\n\n${text}`
      },
      async "chat.message"(input, output) {
        const text = await terret.prompt(input.sessionID, { input, output })
        const first = output.parts.find((/** @type {any} */ each) => each.type === "text")
        if (text && first) first.text += `\n\n${text}`
      },
      async "experimental.chat.system.transform"(input, output) {
        const text = input.sessionID && (await terret.start(input.sessionID)).context
        if (text) output.system.push(text)
      },
      async event({ event }) {
        if (event.type === "session.idle") await terret.stop(event.properties.sessionID, event)
      },
    }
    return hooks
  },

  /** 2.x @param {any} context */
  async setup(context) {
    if (!context.tool || !context.session) return
    const terret = bridge("v2", context.location.directory)
    /** @type {(area: any, name: string, hook: (event: any) => Promise<unknown>) => Promise<unknown>} */
    const on = (area, name, hook) => area.hook(name, hook)
    await on(context.tool, "execute.before", (event) => terret.before(event.id, event.input, event))
    await on(context.tool, "execute.after", async (event) => {
      const refused = () => event.tool === "skill" && event.result?.content.splice(0)
      const text = await terret.after(event.id, event.result ? "PostToolUse" : "PostToolUseFailure", event, refused)
      if (text) event.result?.content.push(part(text))
    })
    await on(context.session, "prompt", async (event) => {
      const text = await terret.prompt(event.sessionID, event)
      if (text) event.prompt.text += `\n\n${text}`
    })
    await on(context.session, "context", async (event) => {
      const text = (await terret.start(event.sessionID)).context
      if (text) event.system.push(part(text))
    })
    await on(context.session, "experimental.idle", async (event) => {
      const text = await terret.stop(event.sessionID, event)
      if (text) await context.session.synthetic({ sessionID: event.sessionID, text })
    })
  },
}
