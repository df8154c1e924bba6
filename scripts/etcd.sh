# shellcheck shell=bash
# Asks this node's etcd member. The arguments are etcdctl's, or one of:
#   snapshot FILE   saves and verifies a snapshot
#   disconnect IP   resets its connections with the member at that address
#   wipe            stops the member and drops its data, once it has left the cluster
ctl() {
	etcdctl --endpoints https://127.0.0.1:2379 --cacert /etc/hk/etcd/ca.crt \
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
wipe)
	systemctl stop etcd.service 2>/dev/null || true
	! systemctl -q is-active etcd.service || die "etcd does not stop"
	rm -rf /var/lib/hk-etcd
	;;
*) ctl --dial-timeout 2s --command-timeout 3s -w json "$@" ;;
esac
