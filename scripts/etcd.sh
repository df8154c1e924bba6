# shellcheck shell=bash
# Asks this node's etcd member. The arguments are etcdctl's, or one of:
#   snapshot FILE   saves and verifies a snapshot
#   disconnect IP   resets its connections with the member at that address
#   pause           drops its clients' packets, but for those from $address, its own mesh address
#   resume          ends the pause, which the kernel does by itself after a second
#   wipe            stops the member and drops its data, once it has left the cluster
: "${address=127.0.0.1}"
ctl() {
	etcdctl --endpoints "https://$address:2379" --cacert /etc/hk/etcd/ca.crt \
		--cert /etc/hk/etcd/member.crt --key /etc/hk/etcd/member.key "$@"
}

case $1 in
snapshot)
	install -d -m 700 "${2%/*}"
	ctl snapshot save "$2.new" >&2
	etcdutl snapshot status "$2.new" >&2
	mv "$2.new" "$2"
	flush "${2%/*}"
	;;
disconnect) ss -tK dst "$2" '( sport = :2380 or dport = :2380 )' >/dev/null ;;
pause)
	# TCP's backoff can double the second, and an API server is not ready if etcd takes over two.
	nft -f - <<-EOF
		add table inet hk-etcd-pause
		delete table inet hk-etcd-pause
		table inet hk-etcd-pause {
			set ports { type inet_service; timeout 1s; elements = { 2379 }; }
			chain input { type filter hook input priority filter; tcp dport @ports ip saddr != $address drop; }
		}
	EOF
	;;
resume) nft delete table inet hk-etcd-pause ;;
wipe)
	systemctl stop etcd.service 2>/dev/null || true
	! systemctl -q is-active etcd.service || die "etcd does not stop"
	rm -rf /var/lib/hk-etcd
	;;
*) ctl --dial-timeout 2s --command-timeout 3s -w json "$@" ;;
esac
