# Both run the terret that is on PATH; `requires` in terret.toml holds a team to one release.
- id: terret-check
  name: terret check
  description: Fail if the clients' files do not match the source, or the budget is passed.
  entry: terret check
  language: system
  pass_filenames: false
  always_run: true
- id: terret-sync
  name: terret sync
  description: Make the clients' files match the source.
  entry: terret sync
  language: system
  pass_filenames: false
  always_run: true
