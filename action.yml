name: terret check
description: Fail when the AI coding clients' files do not match .terret/, with an annotation on each file
inputs:
  directory:
    description: The project's folder
    default: .
  strict:
    description: Also fail on a problem that [accept] does not name
    default: "false"
runs:
  using: composite
  steps:
    - name: Install terret
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/action.sh" install
      env:
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        GH_TOKEN: ${{ github.token }}
    - name: Check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/action.sh" check
      env:
        DIRECTORY: ${{ inputs.directory }}
        STRICT: ${{ inputs.strict }}
