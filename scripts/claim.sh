# shellcheck shell=bash
# Waits for the node's first boot to end, and marks it as the cluster's.
: "${cluster:?}"

# cloud-init's own "status --wait" costs a second of Python.
booted() { [[ ! -e /run/cloud-init/enabled || -e /run/cloud-init/result.json ]]; }
await 900 "cloud-init to finish" booted

install -d -m 711 /var/lib/hk
if [[ -f /var/lib/hk/cluster && $(</var/lib/hk/cluster) != "$cluster" ]]; then
	die "this machine belongs to another hk cluster"
fi
printf '%s\n' "$cluster" | replace /var/lib/hk/cluster 644
