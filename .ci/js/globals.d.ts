// Placeholders in the JavaScript templates, which terret fills in when it writes them.
declare global {
  const SETTINGS: any
  // What the modules that are appended to the server plugin's bridge take from it.
  const bridge: any, part: any, run: any
}
export {}
