# shellcheck shell=bash
# Waits until the cluster's DNS Service at $server answers, which takes kube-proxy,
# the mesh and a pod. With a $pod address, it asks from a network namespace that is
# wired as a pod's is, behind $gateway, and also pings one of the $masters from there.
# Where a NetworkPolicy may keep it from CoreDNS, it asks the API's Service at $api instead.
: "${server:?}" "${seconds:?}" "${api=}" "${pod=}" "${gateway=}" "${masters=}"

resolves() {
	local header
	if [[ $api ]]; then
		answers "https://$api/readyz"
		return
	fi
	exec 3<>"/dev/udp/$server/53"
	# One question: the address of kube-dns.kube-system.svc.cluster.local. printf
	# would end the datagram at a byte \12, so no label may be ten letters long.
	printf 'hk\1\0\0\1\0\0\0\0\0\0\10kube-dns\13kube-system\3svc\7cluster\5local\0\0\1\0\1' >&3
	read -ra header < <(timeout 0.5 od -An -tu1 -N8 <&3 2>/dev/null)
	if ((${header[7]:-0} == 0)); then
		echo "no answer from $server"
		return 1
	fi
}

reaches_cluster() {
	local master
	resolves || return
	[[ $masters ]] || return 0
	for master in $masters; do ! ping -nq -c 1 -w 1 "$master" >/dev/null 2>&1 || return 0; done
	echo "no answer from any master"
	return 1
}

# in_pod PID: joins this process's new namespace to that of PID, and waits there.
# The CNI plugin is not used for it, since that turns forwarding on.
in_pod() {
	# udev would replace an address that the kernel chose, perhaps after it has been looked up.
	ip link add eth0 up type veth peer name veth-hk-test address 02:68:6b:00:00:01 netns "$1"
	nsenter -t "$1" -n ip -batch - <<-END
		link set veth-hk-test up
		address add $gateway/32 dev veth-hk-test
		route replace $pod/32 dev veth-hk-test
	END
	ip -batch - <<-END
		address add $pod/32 dev eth0
		route add default via $gateway dev eth0 onlink
	END
	await "$seconds" "cluster DNS" reaches_cluster || exit 3
}

exit_if_pod_reaches() {
	# The link ends with its namespace, but the kernel takes its time over that.
	ip link delete veth-hk-test 2>/dev/null || true
	unshare -n bash -euo pipefail -s <<<"$(declare -p server seconds api pod gateway masters && declare -f); in_pod $$" && exit
	(($? == 3)) || die "a network namespace could not be set up to test the pods' traffic"
}

if [[ -z $pod ]]; then
	await "$seconds" "cluster DNS" resolves
	exit
fi
exec 9>/run/hk-probe.lock
flock -w 30 9 || die "another hk is testing this node"
exit_if_pod_reaches
why=$(reaches_cluster) || die "$why, to the node or to its pods"
# The path may have come back between the two tests, and then the host is not to blame.
seconds=2
exit_if_pod_reaches
[[ ! -e /run/hk-policy-guard ]] || die "its pods' connections are held until NetworkPolicy is enforced: look at its kube-network-policies pod in kube-system"
(($(</proc/sys/net/ipv4/ip_forward))) || die "its pods are cut off, since net.ipv4.ip_forward is 0"
die "the node reaches the cluster and its pods do not: a packet filter of the host's own, such as ufw or firewalld, must let it forward their packets"
