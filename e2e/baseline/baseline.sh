#!/usr/bin/env bash
# kubeadm's own HA guide as a script, which hk's speed is measured against: the
# same mesh, balancer, mirrors and versions, with stacked etcd. Do not tune it.
#
#   baseline.sh create KEY MASTERS WORKERS       each a list of addresses, in one argument
#   baseline.sh add    KEY MASTERS WORKERS NEW
set -euo pipefail
here=$(dirname "$0")
verb=$1 key=$2
read -ra masters <<<"$3"
read -ra workers <<<"$4"
hosts=("${masters[@]}" "${workers[@]}" "${@:5}")
work=$(mktemp -d)

over_ssh() {
	ssh -F none -i "$key" -o BatchMode=yes -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile="$work/known" -o LogLevel=ERROR \
		-o ControlMaster=auto -o ControlPath="$work/%h" -o ControlPersist=5m -l root "$@"
}
hang_up() {
	local host
	for host in "${hosts[@]}"; do over_ssh -O exit "$host" 2>/dev/null || true; done
	rm -rf "$work"
}
trap hang_up EXIT

# on INDEX FUNCTION ARGS...: runs one of node.sh on that host.
on() {
	{
		declare -p HK_MIRRORS_FILES HK_MIRRORS_IMAGES HK_KUBERNETES_VERSION HK_COMPONENTS_{CONTAINERD,RUNC,CNI} HK_NODES_KUBELET
		printf 'set -euo pipefail; number=%d masters=%d\n' $(($1 + 1)) ${#masters[@]}
		cat "$here/node.sh"
		printf '%q ' "${@:2}" && echo '</dev/null'
	} | over_ssh "${hosts[$1]}" bash -s
}

# together FROM TO COMMAND...: runs it for each index in that range at once.
together() {
	local i jobs=()
	for ((i = $1; i < $2; i++)); do
		"$3" "$i" "${@:4}" &
		jobs+=("$!")
	done
	for i in "${jobs[@]}"; do wait "$i"; done
}

peer_line() { { printf '%s %s ' $(($1 + 1)) "${hosts[$1]}" && on "$1" "$2"; } >"$work/peer-$1"; }

connect() {
	together 0 ${#hosts[@]} on peers "$(cat "$work"/peer-*)"
	together "$1" ${#hosts[@]} on greet
}

case $verb in
create)
	together 0 ${#hosts[@]} peer_line prepare
	connect 0
	on 0 init >"$work/init"
	# The guide has the user copy these from what init printed.
	token=$(grep -m 1 -oP -- '--token \K\S+' "$work/init")
	hash=$(grep -m 1 -oP -- '--discovery-token-ca-cert-hash \K\S+' "$work/init")
	certificate_key=$(grep -m 1 -oP -- '--certificate-key \K\S+' "$work/init")
	for ((m = 1; m < ${#masters[@]}; m++)); do on "$m" join "$token" "$hash" "$certificate_key"; done
	together ${#masters[@]} ${#hosts[@]} on join "$token" "$hash"
	;;
add)
	new=$((${#hosts[@]} - 1))
	on 0 kubeadm token create --print-join-command >"$work/join" &
	inviting=$!
	together 0 "$new" peer_line public_key &
	asking=$!
	peer_line "$new" prepare
	wait "$asking"
	wait "$inviting"
	connect "$new"
	read -r _ _ _ _ token _ hash <"$work/join"
	on "$new" join "$token" "$hash"
	;;
esac
