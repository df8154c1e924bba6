# shellcheck shell=bash
# Functions by which a master moves local volumes to and from a restic repository. A volume travels
# as a tar stream through the API, to or from a pod of $helper_image on its node.
: "${helper_image=}" "${s3_ca=}"
export KUBECONFIG=/etc/kubernetes/admin.conf RESTIC_CACHE_DIR=/var/lib/hk/restic-cache
# It follows each stream, since tar does not notice one that ends between two files.
trailer=end-of-volume

restic() {
	local flags=(--no-cache)
	[[ $RESTIC_REPOSITORY != s3:* ]] || flags=(-o s3.bucket-lookup=path ${s3_ca:+--cacert "$s3_ca"})
	command restic "${flags[@]}" "$@"
}

# start_helper NODE: prints the name of a pod that has the node's files. It ends by itself once it is idle.
start_helper() {
	local pod
	pod=$(kubectl -n kube-system create -o name -f - <<-END
		{apiVersion: v1, kind: Pod, metadata: {generateName: hk-volume-, labels: {hk/job: volume}}, spec: {
		  nodeName: "$1", hostNetwork: true, restartPolicy: Never, automountServiceAccountToken: false, terminationGracePeriodSeconds: 1,
		  priorityClassName: system-node-critical, tolerations: [{operator: Exists}], volumes: [{name: host, hostPath: {path: /}}],
		  containers: [{name: helper, image: "$helper_image", securityContext: {privileged: true},
		    command: [sh, -c, "sleep 120; while pidof bash >/dev/null; do sleep 20; done"],
		    volumeMounts: [{name: host, mountPath: /host, mountPropagation: HostToContainer}]}]}}
	END
	) || return
	echo "$pod"
	kubectl -n kube-system wait --for condition=Ready --timeout 3m "$pod" >/dev/null
}

stop_helper() { [[ -z $1 ]] || kubectl -n kube-system delete --wait=false --ignore-not-found "$1" >/dev/null || true; }

# on_node [-i] POD FUNCTION ARGUMENT...: runs one of this script's functions on the pod's node, with -i on standard input.
on_node() {
	local input=()
	[[ $1 != -i ]] || { input=(-i) && shift; }
	kubectl -n kube-system exec "${input[@]}" "$1" -- chroot /host bash -euo pipefail -c "trailer=$trailer; $(declare -f first_file "$2"); $2 \"\$@\"" bash "${@:3}"
}
