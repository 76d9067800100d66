- id: omos-doctor
  name: omos doctor
  description: Checks the configuration of OpenCode and its agent team.
  entry: omos doctor --recursive
  language: system
  files: (^|/)(\.opencode/|opencode\.jsonc?$|omos\.lock$)
  pass_filenames: false

- id: omos-resolve
  name: omos resolve --check
  description: Fails if a generated opencode.json is missing or stale.
  entry: omos resolve --check --recursive
  language: system
  files: (^|/)(\.opencode/|opencode\.jsonc?$|omos\.lock$)
  pass_filenames: false
