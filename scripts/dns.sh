# shellcheck shell=bash
# Waits until the cluster's DNS at $server answers this node, which proves
# kube-proxy, the mesh and the pod network together.
: "${server:?}" "${seconds:?}"

resolves() {
	local header
	exec 3<>"/dev/udp/$server/53"
	# One question: the address of kubernetes.default.svc.cluster.local.
	# dd sends it as one datagram, where printf would split it at the byte \12.
	printf 'hk\1\0\0\1\0\0\0\0\0\0\12kubernetes\7default\3svc\7cluster\5local\0\0\1\0\1' |
		dd bs=512 iflag=fullblock status=none >&3
	read -ra header < <(timeout 0.5 dd bs=512 count=1 status=none <&3 2>/dev/null | od -An -tu1 -N8)
	if ((${header[7]:-0} == 0)); then
		echo "no answer from $server"
		return 1
	fi
}
await "$seconds" "cluster DNS" resolves
