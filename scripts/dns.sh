# shellcheck shell=bash
# Waits until the cluster's DNS at $server answers this node, which proves
# kube-proxy, the mesh and the pod network together.
: "${server:?}" "${seconds:?}"

resolves() {
	local header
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
await "$seconds" "cluster DNS" resolves
