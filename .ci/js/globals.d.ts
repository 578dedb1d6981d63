// Placeholders in the JavaScript templates, which terret fills in when it writes them.
declare global {
  const SETTINGS: any
}
export {}
