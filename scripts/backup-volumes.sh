# shellcheck shell=bash
# shellcheck disable=SC2154
# The part of backup.sh that is about volumes. It follows volumes.sh.

# open_repository: a schedule's is in the bucket, under a name that goes with its password. Any other is new, and goes into the backup.
open_repository() {
	if [[ -z $bucket ]]; then
		RESTIC_PASSWORD=$(head -c 32 /dev/urandom | base64) RESTIC_REPOSITORY=$work/repository
	else
		# Every master has this key, and whoever once had it loses later backups when the CAs are rotated.
		RESTIC_PASSWORD=$(cat - "$work/plain/pki/ca.key" <<<volumes | sum_of) || return
		repository=s3:$bucket/$prefix$cluster.volumes/$(sum_of <<<"$RESTIC_PASSWORD" | cut -c 1-8)
		RESTIC_REPOSITORY=$repository
	fi
	export RESTIC_PASSWORD RESTIC_REPOSITORY
	printf %s "$RESTIC_PASSWORD" >"$work/plain/volumes.password"
	restic init -q &>"$work/log" || restic cat config >/dev/null || { cat "$work/log" >&2 && return 1; }
}

# These two run on the volume's node. tar exits with 1 when a file changes while it is read.
# shellcheck disable=SC2317,SC2329
measure() { du -sxk -- "$1/." | cut -f 1 || [[ -d $1 ]]; }
# shellcheck disable=SC2317,SC2329
pack() {
	tar -C "$1" --numeric-owner --sparse --xattrs --acls --warning=none --anchored --exclude './.hk-*' -c . || (($? == 1))
	echo "$trailer"
}

# save_volume POD NAME PATH: prints the id of its snapshot, and its size, as fields of JSON.
save_volume() {
	local size used free ending
	if [[ -z $bucket ]]; then
		# The backup is a second copy of the repository, and etcd may share this disk.
		size=$(on_node "$1" measure "$3") && used=$(du -sk "$work" | cut -f 1) && free=$(df -k --output=avail "$work" | tail -n 1) || return
		((2 * size + used + 2 * 1024 * 1024 < free)) || die "this master has $((free / 1024)) MiB free, too little for two copies of $((size / 1024)) MiB: set backups.volumes, whose schedule writes straight to the bucket"
	fi
	ending=$({ on_node "$1" pack "$3" | tee /dev/fd/3 | restic backup -q --json --host "$cluster" --tag "$name" --stdin --stdin-filename "$2.tar" >"$work/result"; } 3>&1 | tail -c "$((${#trailer} + 1))") || return
	[[ $ending == "$trailer" ]] || die "its stream was cut short"
	grep -F '"summary"' "$work/result" >"$work/summary" || return
	printf '"snapshot": "%s", "size": %d' "$(field snapshot_id <"$work/summary")" "$(field total_bytes_processed <"$work/summary")"
}

has_left() {
	local object
	! grep -qF "\"name\": \"$1\"" "$work/plain/state.json" && object=$(kubectl get nodes -l "kubernetes.io/hostname=$1" -o name) && [[ -z $object ]]
}

# save_volumes: fills $saved, $missing and $orphaned, whose nodes have left, with elements of JSON lists.
save_volumes() {
	local list volume claim wanted node path pod snapshot
	local terms='.spec.nodeAffinity.required.nodeSelectorTerms[*]' row='{.metadata.name}|{.spec.claimRef.namespace}/{.spec.claimRef.name}|{.metadata.labels.hk/backup}|'
	row+="{$terms.matchExpressions[?(@.key==\"kubernetes.io/hostname\")].values[*]}{$terms.matchFields[*].values[*]}|"'{.spec.local.path}{.spec.hostPath.path}{"\n"}'
	if ! list=$(kubectl get persistentvolumes -o "jsonpath={range .items[?(@.status.phase==\"Bound\")]}$row{end}") || ! open_repository; then
		missing=('"every volume"')
		return
	fi
	while IFS='|' read -r -u 4 volume claim wanted node path; do
		[[ $path && $wanted != false ]] || continue
		if [[ -z $node || $node == *' '* ]]; then
			say "the volume $volume does not name one node: give it a nodeAffinity, or the label hk/backup=false"
			missing+=("\"$claim\"")
			continue
		elif has_left "$node"; then
			say "the volume of $claim has no data, since $node has left the cluster: delete the claim"
			orphaned+=("\"$claim\"")
			continue
		fi
		say "saving the volume of $claim from $node"
		if pod=$(start_helper "$node") && snapshot=$(save_volume "$pod" "$volume" "$path"); then
			saved+=("{\"name\": \"$volume\", \"claim\": \"$claim\", \"node\": \"$node\", $snapshot}")
		else
			say "if the volume $volume has no data to save, delete its claim or give it the label hk/backup=false"
			missing+=("\"$claim\"")
		fi
		stop_helper "$pod"
	done 4<<<"$list"
	[[ $bucket ]] || tar -C "$work" --remove-files -cf "$work/plain/volumes.tar" repository
}

no_helpers() { [[ -z $(kubectl -n kube-system get pods -l hk/job=volume --field-selector status.phase=Running -o name) ]]; }

# prune_volumes: drops the snapshots that are older than every backup. Each has its backup's name as a tag.
prune_volumes() {
	local oldest tags old ids
	oldest=$(stored | sed -n 1p) && tags=$(restic snapshots --json | { grep -oP '"tags":\["\K[^"]+' || true; } | sort -u) || return
	kubectl -n kube-system delete pods -l hk/job=volume --field-selector status.phase=Succeeded >/dev/null || true
	for old in $tags; do
		[[ $old < $oldest ]] || continue
		mapfile -t ids < <(restic snapshots --json --tag "$old" | grep -oP '"short_id":"\K\w+')
		restic unlock -q && restic forget -q "${ids[@]}" >&2 || return
	done
	[[ -z ${ids-} ]] || restic prune -q >&2
}
