# shellcheck shell=bash
# Keeps the $staged state as this master's copy, unless that one is newer.
: "${staged:?}" "${serial:?}"
exec 9>>/var/lib/hk/lease.lock
flock -w 10 9

have=$(cat /var/lib/hk/state.serial 2>/dev/null || echo 0)
((have <= serial)) || die "this master has a newer state (serial $have) than this run (serial $serial)"
flush "$staged"
chown 0:0 "$staged"
echo "$serial" | replace /var/lib/hk/state.serial 600
mv -f "$staged" /var/lib/hk/state.json
flush /var/lib/hk
