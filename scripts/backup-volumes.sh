# shellcheck shell=bash
# shellcheck disable=SC2154
# The part of backup.sh that is about volumes. It follows volumes.sh.

# open_repository: a schedule's is in the bucket, under a name that goes with its password. Any other is new, and goes into the backup.
open_repository() {
	if [[ -z $bucket ]]; then
		RESTIC_PASSWORD=$(head -c 32 /dev/urandom | base64) RESTIC_REPOSITORY=$work/repository
	else
		local secret=(kubectl -n kube-system get secret hk-volume-backups --ignore-not-found -o 'jsonpath={.data.password}')
		RESTIC_PASSWORD=$("${secret[@]}") || return
		if [[ -z $RESTIC_PASSWORD ]]; then
			head -c 32 /dev/urandom | kubectl -n kube-system create secret generic hk-volume-backups --from-file password=/dev/stdin >&2
			RESTIC_PASSWORD=$("${secret[@]}") && [[ $RESTIC_PASSWORD ]] || return
		fi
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

# save_volume POD NAME PATH: prints the id of its snapshot.
save_volume() {
	local size used free ending
	if [[ -z $bucket ]]; then
		# The backup is a second copy of the repository, and etcd may share this disk.
		size=$(on_node "$1" measure "$3") && used=$(du -sk "$work" | cut -f 1) && free=$(df -k --output=avail "$work" | tail -n 1) || return
		((2 * size + used + 2 * 1024 * 1024 < free)) || die "this master has $((free / 1024)) MiB free, too little for two copies of $((size / 1024)) MiB: set backups.volumes, whose schedule writes straight to the bucket"
	fi
	ending=$({ on_node "$1" pack "$3" | tee /dev/fd/3 | restic backup -q --json --host "$cluster" --tag "$name" --stdin --stdin-filename "$2.tar" >"$work/result"; } 3>&1 | tail -c "$((${#trailer} + 1))") || return
	[[ $ending == "$trailer" ]] || die "its stream was cut short"
	field snapshot_id <"$work/result"
}

# save_volumes: fills $saved and $missing with elements of JSON lists.
save_volumes() {
	local list volume claim node path pod snapshot
	local row='{.metadata.name}|{.spec.claimRef.namespace}/{.spec.claimRef.name}|{.spec.nodeAffinity..values[*]}|{.spec.local.path}{.spec.hostPath.path}{"\n"}'
	if ! list=$(kubectl get persistentvolumes -o "jsonpath={range .items[?(@.status.phase==\"Bound\")]}$row{end}") || ! open_repository; then
		missing=('"every volume"')
		return
	fi
	while IFS='|' read -r -u 4 volume claim node path; do
		[[ $path && $node && $node != *' '* ]] || continue
		say "saving the volume of $claim from $node"
		if pod=$(start_helper "$node") && snapshot=$(save_volume "$pod" "$volume" "$path"); then
			saved+=("{\"name\": \"$volume\", \"claim\": \"$claim\", \"node\": \"$node\", \"snapshot\": \"$snapshot\"}")
		else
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
