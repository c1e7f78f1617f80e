# Puts Sluice in the folder $bin. The generated jobs contain this script without its comments, and action.yml reads it.
# shellcheck shell=sh disable=SC2154
fail() { echo "Sluice was not installed: $1" >&2; exit 1; }
if [ -z "$SLUICE_VERSION" ] || [ -z "$SLUICE_SHA256" ]; then fail "set SLUICE_VERSION to a release, and SLUICE_SHA256 to its archive's digest"; fi
case $(uname -sm) in "Linux x86_64") arch=amd64 ;; "Linux aarch64") arch=arm64 ;; *) fail "the runner must be Linux on amd64 or arm64" ;; esac
archive=sluice_${SLUICE_VERSION#v}_linux_$arch.tar.gz
curl -fsSL --retry 3 --create-dirs -o "$bin/$archive" "${SLUICE_RELEASE_URL%/}/$SLUICE_VERSION/$archive" || fail "$archive can't be downloaded from SLUICE_RELEASE_URL"
digest=$(sha256sum < "$bin/$archive" | cut -c 1-64)
echo "$SLUICE_SHA256" | tr -s '[:space:]' '\n' | grep -qixF "${digest:?}" || fail "$archive has the digest $digest, which is not in SLUICE_SHA256"
tar -xzf "$bin/$archive" -C "$bin" sluice
