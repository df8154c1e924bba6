# shellcheck shell=bash
# One node's part in a restore, named by the argument:
#   prepare   checks the $staged snapshot, and makes this member's next data of it
#   swap      stops the control plane and etcd, and puts that data, if any, in place
data=/var/lib/hk-etcd

case $1 in
prepare)
	: "${staged:?}"
	trap 'rm -f "$staged"' EXIT
	rm -rf "$data.next"
	# Every watcher must find its revision gone, or it would trust its cache.
	"${etcd:?}/etcdutl" snapshot restore "$staged" --data-dir "$data.next" --name "${name:?}" \
		--initial-cluster "${members:?}" --initial-cluster-token "${token:?}" --initial-advertise-peer-urls "${url:?}" \
		--bump-revision "${bump:?}" --mark-compacted >&2
	sync -f "$data.next"
	;;
swap)
	if is_master; then
		# etcd is stopping too, and what is still being written will be discarded.
		grace=2 stop_kubelet
		# Without them, not even a reboot starts an API server before its time.
		rm -f /etc/kubernetes/manifests/kube-{controller-manager,scheduler,apiserver}.yaml
		systemctl start kubelet.service
	fi
	systemctl stop etcd.service 2>/dev/null || true
	! systemctl -q is-active etcd.service || die "etcd does not stop"
	# A second attempt keeps what the first one set aside.
	if [[ -d $data/member && $(cat "$data.replaced/by" 2>/dev/null) != "${attempt:?}" ]]; then
		rm -rf "$data.replaced"
		mv "$data" "$data.replaced"
		echo "$attempt" | replace "$data.replaced/by" 644
	fi
	rm -rf "$data"
	[[ -z ${member=} ]] || mv "$data.next" "$data"
	flush /var/lib
	;;
esac
