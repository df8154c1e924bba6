# shellcheck shell=bash
# Has Helm install or uninstall the release $name. The chart is $staged, or
# $chart at $version from $repository. Further arguments are the URLs of OCI
# mirrors. Those and $file_mirror are tried first, and get no password.
: "${helm:?}" "${name:?}" "${namespace:?}" "${timeout:?}"
: "${staged=}" "${repository=}" "${chart=}" "${version=}" "${ca=}" "${username=}" "${password=}" "${values=}" "${secret_values=}" "${label=}" "${file_mirror=}" "${delete_data=}" "${no_wait=}"
work=$(mktemp -d -p /run/hk) # in memory, since values may be secret
trap 'rm -rf "$work" "$staged"' EXIT
export KUBECONFIG=/etc/kubernetes/admin.conf HOME=$work HELM_NAMESPACE=$namespace HELM_REPOSITORY_CACHE=$work/cache
use_proxy

if [[ $1 == uninstall ]]; then
	"$helm" uninstall "$name" --ignore-not-found --wait --cascade foreground --timeout "$timeout" >&2
	exit
fi
shift

fetch() {
	local mirror plain trust=() login=()
	[[ -z $ca ]] || { printf '%s' "$ca" >"$work/ca.crt" && trust=(--ca-file "$work/ca.crt"); }
	[[ -z $username ]] || login=(--username "$username" --password-stdin)
	local pull=("$helm" pull --version "$version" --destination "$work/chart" "${trust[@]}")
	for mirror; do
		plain=false
		[[ $mirror != http://* ]] || plain=true
		! "${pull[@]}" --plain-http="$plain" "oci://${mirror#*://}/$chart" || return 0
	done
	if [[ $file_mirror ]] && "$helm" repo add mirror "$file_mirror/${repository#https://}"; then
		# An index may name its charts on any host.
		local index=$HELM_REPOSITORY_CACHE/mirror-index.yaml
		mirror=$file_mirror awk '{ at = index($0, "https://"); print at && /^ *- / ? substr($0, 1, at - 1) ENVIRON["mirror"] substr($0, at + 7) : $0 }' "$index" >"$index.new"
		mv "$index.new" "$index"
		! "${pull[@]}" "mirror/$chart" || return 0
	fi
	if [[ $repository == oci://* ]]; then
		local host=${repository#oci://}
		[[ -z $username ]] || printf '%s' "$password" | "$helm" registry login "${host%%/*}" "${login[@]}" "${trust[@]}"
		"${pull[@]}" "$repository/$chart"
	else
		printf '%s' "$password" | "$helm" repo add origin "$repository" "${login[@]}" "${trust[@]}"
		"${pull[@]}" "origin/$chart"
	fi
}

# revisions SELECTOR: the numbers of the release's revisions, rising.
revisions() {
	kubectl -n "$namespace" get secrets -l "owner=helm,name=$name,$1" -o 'jsonpath={range .items[*]}{.metadata.labels.version}{"\n"}{end}' | sort -n
}

# undo: goes back to the last revision that worked, or to none.
undo() {
	local good
	good=$(revisions status=deployed | tail -n 1)
	[[ $good ]] || good=$(revisions 'status in (superseded,uninstalling)' | tail -n 1)
	if [[ $good ]]; then
		"$helm" rollback "$name" "$good" --wait --cleanup-on-fail --force-conflicts --timeout "$timeout"
	else
		"$helm" uninstall "$name" --ignore-not-found --wait --timeout "$timeout"
	fi
}

# Helm says only what it waited for. The pods say why.
explain_pods() {
	local pod
	kubectl -n "$namespace" get pods --no-headers | awk '{ split($2, ready, "/") } $3 != "Completed" && ready[1] != ready[2] && ++n <= 2 { print $1 }' | while read -r pod; do
		kubectl -n "$namespace" get events --field-selector "involvedObject.name=$pod,type=Warning" -o 'jsonpath={range .items[*]}{.message}{"\n"}{end}' | tail -n 2 | sed "s/^/$pod: /"
		kubectl -n "$namespace" logs "$pod" --all-containers --tail 3 2>/dev/null | sed "s/^/$pod said: /" || true
	done
}

# stores: the volume claims and namespaces in the manifest on standard input.
# kubectl refuses a manifest without objects, so it is given one more.
stores() {
	{ printf 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: hk}\n---\n' && cat; } |
		kubectl annotate --local -f - --overwrite hk=seen -o name | awk '/^(persistentvolumeclaim|namespace)\//' | sort
}

mkdir "$work/chart"
if [[ $staged ]]; then tar -xzf "$staged" -C "$work"; else fetch "$@" >&2; fi
source=$work/chart
[[ $staged ]] || source=$(echo "$work"/chart/*.tgz)
printf '%s' "$values" >"$work/values.yaml"
printf '%s' "$secret_values" >"$work/secret.yaml"

# A Helm that died leaves a revision that blocks all others.
latest=$(revisions version | tail -n 1)
if [[ $latest && $(revisions 'status notin (deployed,failed)' | tail -n 1) == "$latest" ]]; then
	undo >&2
	latest=$(revisions version | tail -n 1)
fi
given=(--values "$work/values.yaml" --values "$work/secret.yaml")
had=
[[ $delete_data || -z $latest ]] || had=$("$helm" get manifest "$name" | stores)
if [[ $had ]]; then
	next=$("$helm" template "$name" "$source" --is-upgrade --dry-run=server "${given[@]}" | stores)
	lost=$(without <(echo "$next") <<<"$had" | xargs)
	[[ -z $lost ]] || die "this would delete $lost, which needs --delete-data: the addon $name is as it was"
fi
wait=(--wait --wait-for-jobs)
if [[ $no_wait ]]; then wait=(); else say "waiting for $name to be ready"; fi
if ! "$helm" upgrade "$name" "$source" --install --create-namespace --reset-values --force-conflicts --labels "$label" \
	"${given[@]}" "${wait[@]}" --timeout "$timeout" --hide-notes >&2; then
	[[ $(revisions version | tail -n 1) != "$latest" ]] || exit 1
	explain_pods >&2 || true
	undo >&2
	die "the addon $name did not become ready, and is as it was before"
fi
