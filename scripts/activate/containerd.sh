# shellcheck shell=bash
# A start while /run was full leaves a database of less than its first four pages, which containerd never opens again.
find /run/containerd -maxdepth 2 -name mounts.db -size -16k -delete 2>/dev/null || true
# shellcheck disable=SC2034 # restart.sh follows
changed=yes
