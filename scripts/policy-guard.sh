# shellcheck shell=bash
# Keeps NetworkPolicy from failing open while its enforcer does not run: after a boot it has
# no rules, and after its end they know of no newer pod.
# "close" loads a table that drops pods' new connections, unless the enforcer is at work and still calls containerd.
# "open" waits until it is and knows the pods, and removes that table. "check" only says whether it is at work.
listens() { grep -qs '^ *98 ' /proc/net/netfilter/nfnetlink_queue; }
# A flush of its table leaves the chain, without the rules.
enforced() { listens && [[ $(nft list chain inet kube-network-policies postrouting 2>/dev/null) == *queue* ]]; }
# Any pod can give a process that name, but only the trusted ones are on the host's network.
enforcer=(--ns 1 --nslist net -f '^/bin/netpol ')

# restart_enforcer WHY: the kubelet starts it again.
restart_enforcer() {
	echo "<4>restarting the NetworkPolicy enforcer, which $1"
	pkill -KILL "${enforcer[@]}" || true
}

hold() {
	nft -f /etc/hk/policy-guard.nft
	! listens || enforced || restart_enforcer "would not write its flushed rules again"
}

# containerd gives the enforcer a pod's address over NRI, before the pod starts. The API has it only
# when the pod runs, and after a boot every address is new. The socket's file outlives its listener.
nri_listens() { grep -q 'run/nri/nri\.sock$' /proc/net/unix; }

# nri_state: the enforcer's last word on that connection, which only its log has.
nri_state() {
	local container
	container=$(grep -soE '[0-9a-f]{64}' "/proc/$(pgrep -o "${enforcer[@]}")/cgroup" | tail -n 1)
	grep -shoE 'Synchronized state|Connection to the runtime lost|exited, restart to' /var/log/containers/*-"$container".log | tail -n 1
}

knows_pods() {
	if nri_listens; then
		# It logs this before it has written the addresses into its rules.
		[[ $(nri_state) == Synchronized* ]] && sleep 1 && [[ $(nri_state) == Synchronized* ]]
	else
		systemctl -q is-active containerd.service && ! nri_listens # the user has turned it off
	fi
}

case $1 in
check) enforced ;;
close)
	if enforced; then
		nri_listens && [[ $(nri_state) == exited* ]] || exit 0
	fi
	: >/run/hk-policy-guard
	hold
	! nri_listens || [[ $(nri_state) != exited* ]] || restart_enforcer "has stopped calling containerd"
	;;
open)
	[[ -e /run/hk-policy-guard ]] || exit 0
	tries=0 uninformed=0
	until enforced && knows_pods && enforced; do
		if enforced && nri_listens; then
			((++uninformed % 60)) || restart_enforcer "has not logged that containerd gave it the pods' addresses"
		else
			uninformed=0
		fi
		((++tries % 10)) || hold
		sleep 1
	done
	nft delete table inet hk-policy || true
	rm /run/hk-policy-guard
	# While this unit runs, systemd does not tell it of the enforcer's end.
	"$0" close
	exec "$0" open
	;;
esac
