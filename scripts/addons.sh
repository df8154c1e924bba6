# shellcheck shell=bash
# Publishes the cluster's kubeadm $config, and installs or updates kube-proxy and CoreDNS.
# With $podless set there is no pod network yet, so CoreDNS cannot start.
: "${config:?}" "${podless=}"
export KUBECONFIG=/etc/kubernetes/admin.conf
file=/run/hk/addons.yaml
printf '%s' "$config" | replace "$file" 600
# kubeadm's own probe would find CoreDNS ready only ten seconds after it is.
replace /run/hk/patches/corednsdeployment.yaml 600 <<'PATCH'
spec: {template: {spec: {containers: [{name: coredns, readinessProbe: {periodSeconds: 2}}]}}}
PATCH
proxy_config() { kubectl -n kube-system get configmap kube-proxy --ignore-not-found -o 'jsonpath={.data}'; }
proxy_generation() { kubectl -n kube-system get daemonset kube-proxy --ignore-not-found -o 'jsonpath={.metadata.generation}'; }
# explain_pods APPS WHAT: fails with the state of those apps' pods that are not ready, and the last warning about each.
explain_pods() {
	local pod ready phase node warning
	say "$2"
	kubectl -n kube-system get pods -l "k8s-app in ($1)" --no-headers \
		-o 'custom-columns=A:.metadata.name,B:.status.containerStatuses[0].ready,C:.status.phase,D:.spec.nodeName' |
		while read -r pod ready phase node; do
			[[ $ready != true ]] || continue
			warning=$(kubectl -n kube-system get events --field-selector "involvedObject.name=$pod,type=Warning" \
				--sort-by .lastTimestamp --no-headers -o custom-columns=A:.message | tail -n 1) || true
			say "$pod is $phase on $node, and not ready${warning:+: $warning}"
		done
	exit 1
}

await 120 "the API" answers https://127.0.0.1:16443/readyz
before=$(proxy_config)
generation=$(proxy_generation)
kubeadm init phase upload-config kubeadm --config "$file" >&2
kubeadm init phase bootstrap-token --skip-token-print --config "$file" >&2 # for its roles
kubeadm init phase addon all --config "$file" >&2
if [[ $before && $before != "$(proxy_config)" ]]; then
	kubectl -n kube-system rollout restart daemonset kube-proxy >&2
	say "waiting for kube-proxy to restart"
	kubectl -n kube-system rollout status daemonset kube-proxy --timeout 5m >&2 || explain_pods kube-proxy "kube-proxy has not restarted"
elif [[ $generation && $generation != "$(proxy_generation)" ]]; then
	# Drains may follow. A dead node never takes the update, and must not block its own removal.
	say "waiting for kube-proxy to be updated"
	kubectl -n kube-system rollout status daemonset kube-proxy --timeout 2m >&2 || say "some nodes still have the old kube-proxy"
fi
[[ -z $podless ]] || exit 0
say "waiting for CoreDNS"
kubectl -n kube-system rollout status deployment coredns --timeout 5m >&2 || explain_pods kube-dns,kube-network-policies "CoreDNS has not started"
