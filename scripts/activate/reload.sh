# shellcheck shell=bash
# Has the component's units read their files again, without stopping them.
for unit in "${units[@]:?}"; do systemctl reload-or-restart -- "$unit" || explain "$unit"; done
