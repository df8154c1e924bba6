# shellcheck shell=bash
# Starts the component's units, and restarts them if their files changed.
: "${changed=}" "${units[@]:?}"
verb=start
[[ -z $changed ]] || verb=restart
for unit in "${units[@]}"; do timeout 600 systemctl "$verb" -- "$unit" || explain "$unit"; done
