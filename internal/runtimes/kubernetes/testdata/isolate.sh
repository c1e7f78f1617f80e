#!/bin/bash
# Runs a command in new mount, network, process, host name and IPC namespaces. Needs root.
# Every server and container stops when the process namespace ends.
set -euo pipefail

inside() {
  mount --make-rshared /
  for folder in /run /var/lib /var/log /opt; do mount -t tmpfs tmpfs $folder; done

  # The kubelet sets these for the whole machine, unless they already have the right values.
  for setting in $KUBELET_SYSCTLS; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done

  ip link set lo up
  # The node's address, which is also that of the Service "kubernetes".
  ip address add 10.96.0.1/32 dev lo

  # This shell stays as process 1, to reap orphaned container processes.
  "$@"
  exit
}

exec unshare -mnpfui --mount-proc --kill-child bash -euc "$(declare -f inside); inside \"\$@\"" - "$@"
