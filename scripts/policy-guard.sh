# shellcheck shell=bash
# Keeps NetworkPolicy from failing open while its enforcer does not run: after a boot it has
# no rules, and after its end they know of no newer pod.
# "close" loads a table that drops pods' new connections, unless the enforcer is at work.
# "open" waits until it is, and removes that table. "check" only says whether it is.
listens() { grep -qs '^ *98 ' /proc/net/netfilter/nfnetlink_queue; }
enforced() { listens && nft list chain inet kube-network-policies postrouting &>/dev/null; }

case $1 in
check) enforced ;;
close)
	! enforced || exit 0
	: >/run/hk-policy-guard
	nft -f /etc/hk/policy-guard.nft
	# After the ruleset was flushed, it would not write its rules again until something changes.
	! listens || enforced || pkill -KILL -f '^/bin/netpol ' || true
	;;
open)
	[[ -e /run/hk-policy-guard ]] || exit 0
	tries=0
	until enforced; do
		((++tries % 10)) || nft list table inet hk-policy &>/dev/null || nft -f /etc/hk/policy-guard.nft
		sleep 1
	done
	nft delete table inet hk-policy || true
	rm /run/hk-policy-guard
	;;
esac
