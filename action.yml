name: Set up Sluice
description: Downloads a release of Sluice, checks its digest, and puts it on PATH. For Linux runners.

inputs:
  version:
    description: The release to install, such as v1.2.3.
    required: true
  sha256:
    description: The digest of the runner's archive, from the release's checksums.txt. Separate several with spaces.
    required: true
  release-url:
    description: The address that has a folder of archives for each release.
    default: https://github.com/sluice-run/sluice/releases/download

runs:
  using: composite
  steps:
    - shell: bash
      env:
        SLUICE_VERSION: ${{ inputs.version }}
        SLUICE_SHA256: ${{ inputs.sha256 }}
        SLUICE_RELEASE_URL: ${{ inputs.release-url }}
      run: |
        bin=$RUNNER_TEMP/sluice-bin
        source "$GITHUB_ACTION_PATH/internal/scaffold/cijobs/install.sh"
        echo "$bin" >> "$GITHUB_PATH"
