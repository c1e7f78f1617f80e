name: Stand-in for actions/upload-artifact
description: Copies a folder to where the test reads it.
inputs:
  name:
    required: true
  path:
    required: true
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
      run: if [ -d "$FOLDER" ]; then cp -r "$FOLDER" "$TEST_ARTIFACTS/$NAME"; fi
