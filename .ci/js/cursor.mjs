// cursor.mjs INSTALLED FOLDER…: has Cursor's SDK load each folder, which needs no account.
// It logs how many rules and skills it found.
import { createRequire } from "node:module"
import { setTimeout } from "node:timers/promises"

const { createAgentPlatform } = createRequire(`${process.argv[2]}/`)("@cursor/sdk")
const platform = await createAgentPlatform()
for (const cwd of process.argv.slice(3)) {
  console.log(`FOLDER ${cwd}`)
  const release = await platform.prewarmLocalWorkspace({ model: { id: "auto" }, local: { cwd, settingSources: ["project"] } })
  await setTimeout(1000)
  await release()
}
process.exit(0)
