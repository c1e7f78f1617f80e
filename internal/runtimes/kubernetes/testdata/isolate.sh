#!/bin/bash
# Runs a command in new mount, network, process, host name and IPC namespaces. Needs root.
# The end of the process namespace is the end of every server and container.
set -euo pipefail

inside() {
  mount --make-rshared /
  for folder in /run /var/lib /var/log /opt; do mount -t tmpfs tmpfs $folder; done

  # The kubelet sets these for the whole machine, unless they seem right already.
  for setting in $KUBELET_SYSCTLS; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done

  ip link set lo up
  # The node's address, which is also that of the Service "kubernetes".
  ip address add 10.96.0.1/32 dev lo

  # This shell stays as process 1, to reap what containers leave.
  "$@"
  exit
}

exec unshare -mnpfui --mount-proc --kill-child bash -euc "$(declare -f inside); inside \"\$@\"" - "$@"
