# shellcheck shell=bash
# Starts etcd, and waits for it to be healthy or, as a $learner, to have started.
# The unit starts without data only while $bootstrap is in place, so a member
# that lost its disk can never begin an empty cluster.
# A member that does not take the user's $flags gets its old ones back.
: "${changed=}" "${bootstrap=}" "${learner=}" "${flags=}"
# As a variable, etcd would pass over one that it does not know.
for flag in $flags; do
	[[ $(etcd --help 2>&1) != *"--$flag"[[:space:]]* ]] || continue
	revert_files
	die "this etcd has no flag --$flag: correct etcd.flags in the cluster file, and apply that"
done
if [[ ! -d /var/lib/hk-etcd/member ]]; then
	[[ $bootstrap ]] || die "this etcd member has lost its data, and hk will not start an empty one in its place"
	install -d -m 700 /var/lib/hk-etcd
fi
if [[ $bootstrap ]]; then
	# After a power cut, a member with half of its first data must not start without $bootstrap.
	systemctl disable -q --root / etcd.service
	flush /etc/systemd/system/multi-user.target.wants
	printf '%s' "$bootstrap" | replace /run/hk/etcd-bootstrap.env 600
fi

paused=
# The API server beside it has no other member to turn to.
if [[ $changed && -z $learner ]] && is_master && systemctl -q is-active etcd.service; then
	paused=yes
	trap 'systemctl start kubelet.service' EXIT
	stop_kubelet
fi
[[ -z $changed ]] || systemctl stop etcd.service
systemctl start --no-block etcd.service
refused() { (($(systemctl show -P NRestarts etcd.service) > 1)); }
decided() { refused || answers http://127.0.0.1:2381/health; }
if [[ $flags && $changed && -z $bootstrap ]] && await 180 "etcd to start" decided && refused; then
	journalctl -u etcd.service -n 6 --no-pager -o cat >&2 || true
	revert_files
	restart_etcd
	die "etcd did not start with the new flags, so this member has its old ones again. Correct etcd.flags in the cluster file, and apply that"
elif [[ $learner ]]; then
	await 600 "etcd to catch up" systemctl -q is-active etcd.service || explain etcd.service
else
	await 180 "etcd to have a quorum" answers http://127.0.0.1:2381/health || explain etcd.service
fi
rm -f /run/hk/etcd-bootstrap.env
[[ -z $bootstrap ]] || systemctl enable -q --root / etcd.service
[[ -z $paused ]] || start_kubelet
