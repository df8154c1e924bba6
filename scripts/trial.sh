# shellcheck shell=bash
# Loads a firewall $table for $seconds, after which the saved one is back.
# Without a table, it only stops that clock.
: "${table=}" "${seconds=}"
systemctl stop hk-reopen.timer 2>/dev/null || true
[[ $table ]] || exit 0
systemd-run -q --collect --unit hk-reopen --on-active "$seconds" --timer-property AccuracySec=1s systemctl reload-or-restart hk-firewall.service
nft -f - <<<"$table"
