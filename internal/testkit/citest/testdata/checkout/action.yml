name: Stand-in for actions/checkout
description: Makes a shallow clone, and leaves the token in the clone's configuration, as the real action does.
inputs:
  ref:
    default: ""
  fetch-depth:
    default: "1"
  token:
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        BRANCH: ${{ inputs.ref }}
        DEPTH: ${{ inputs.fetch-depth }}
        TOKEN: ${{ inputs.token }}
      run: |
        git init --quiet --initial-branch=unborn
        git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
        git config "http.$GITHUB_SERVER_URL/.extraheader" "AUTHORIZATION: basic $(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)"
        if [ -n "$BRANCH" ]; then
          git fetch --quiet --no-tags --depth="$DEPTH" origin "+refs/heads/$BRANCH:refs/remotes/origin/$BRANCH"
          git checkout --quiet -B "$BRANCH" "refs/remotes/origin/$BRANCH"
        else
          git fetch --quiet --no-tags --depth="$DEPTH" origin "+$GITHUB_SHA:refs/remotes/${GITHUB_REF#refs/}"
          git checkout --quiet "refs/remotes/${GITHUB_REF#refs/}"
        fi
