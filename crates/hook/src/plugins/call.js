/** @param {any} host */
export default function (host) {
  host.on("tool.call", async (/** @type {object} */ event) => {
    const { deny, input } = await run("plugin", process.cwd(), "PreToolUse", event)
    if (deny) return { action: "reject-and-continue", message: deny }
    return input ? { action: "modify", input } : { action: "allow" }
  })
}
