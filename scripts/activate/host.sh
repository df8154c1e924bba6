# shellcheck shell=bash
# Loads hk's kernel modules and sysctls, and sets back those that it no longer wants.
while read -r module; do modprobe -q "$module" 2>/dev/null || true; done </etc/modules-load.d/hk.conf

mkdir -p /var/lib/hk/sysctls
wanted=()
while IFS= read -r line; do
	setting=${line#-}
	key=${setting%%=*}
	saved=/var/lib/hk/sysctls/${key//\//_}
	wanted+=("${saved##*/}")
	old=$(sysctl -n "$key" 2>/dev/null) || old=
	if [[ $line == -* ]]; then
		# A limit that is only raised, and only where the kernel allows it.
		{ [[ $old ]] && ((old < ${setting#*=})) && sysctl -qw "$setting" 2>/dev/null; } || continue
	else
		sysctl -qw "$setting"
	fi
	[[ -e $saved ]] || printf '%s=%s\n' "$key" "$old" | replace "$saved" 644
done </etc/sysctl.d/99-hk.conf
restore_sysctls "${wanted[@]}"
