# shellcheck shell=bash
# Prints what hk needs to know of a node, a fact a line with tabs between
# fields, and changes nothing.
shopt -s nullglob

fact() {
	local IFS=$'\t'
	printf '%s\n' "$*"
}
tagged() { sed "s/^/$1\t/"; }
digest() { sha256sum | cut -d' ' -f1; }
has() { command -v "$1" >/dev/null; }

fact clock "$(printf '%(%s)T' -1)"
# shellcheck source=/dev/null
(. /etc/os-release && fact os "${ID:-}" "${VERSION_ID:-}")
fact machine "$HOSTTYPE" "$(nproc)" "$(awk '$1 == "MemTotal:" { print $2 }' /proc/meminfo)" \
	"$(df -Pk /var/lib | awk 'NR == 2 { print $4 }')"
[[ ! -d /run/systemd/system ]] || fact is systemd
[[ ! -f /sys/fs/cgroup/cgroup.controllers ]] || fact is cgroup2
if [[ -d /sys/module/wireguard ]] || modprobe -qn wireguard 2>/dev/null; then fact is kernel-wireguard; fi
! has curl || fact is curl
[[ ! -f /var/lib/hk/cluster ]] || fact owner "$(</var/lib/hk/cluster)"

resolver=/etc/resolv.conf
if systemctl -q is-enabled systemd-resolved 2>/dev/null && [[ -f /run/systemd/resolve/resolv.conf ]]; then
	resolver=/run/systemd/resolve/resolv.conf
	fact is resolved
fi
[[ ! -f $resolver ]] || awk '$1 == "nameserver" { print "nameserver\t" $2 }' "$resolver"
ip -4 route | tagged route
[[ -z $(ip -4 route show default) ]] || fact is default-route
# A node's uplink is the one with its default route, else its first.
uplink=$({ ip -4 route show default && ip -6 route show default && ip route; } 2>/dev/null |
	awk '{ for (i = 1; i < NF; i++) if ($i == "dev" && $(i + 1) != "wg0" && !found++) print $(i + 1) }') || true
if [[ $uplink ]]; then
	fact uplink "$(<"/sys/class/net/$uplink/mtu")" \
		"$(ip -o addr show dev "$uplink" scope global | awk 'NR == 1 { sub("/.*", "", $4); print $4 }')"
fi
ss -Hlntup | awk '{
	outward = $5 !~ /^(127\.|\[::1\])/
	sub(".*:", "", $5)
	print "listening\t" $1 "/" $5
	if (outward && /"sshd"/) print "sshd\t" $5
}'
fact boot "$(</proc/sys/kernel/random/boot_id)"
newest=$(printf '%s\n' /boot/vmlinuz-* | sort -V | tail -n 1)
if [[ -e /run/reboot-required ]] || [[ -e /boot/vmlinuz-$(uname -r) && $newest != "/boot/vmlinuz-$(uname -r)" ]]; then
	fact is wants-reboot
fi

if has dpkg-query; then
	# shellcheck disable=SC2016 # dpkg-query's own variables
	dpkg-query -W -f '${db:Status-Status} ${Package}\n' | awk '$1 == "installed" { print "package\t" $2 }'
fi
[[ ! -f /var/lib/hk/packages ]] || tagged added </var/lib/hk/packages
[[ ! -f /var/lib/hk/images ]] || tagged image </var/lib/hk/images

for record in /opt/hk/*/.checked; do
	{ read -r sum && checked=$(cat); } <"$record" || continue
	[[ $(stat -c '%s:%Y %n' "${record%/*}"/* 2>/dev/null) != "$checked" ]] || fact download "${record%/*}" "$sum"
done

paths=() links=() units=(containerd.service)
for record in /var/lib/hk/applied/*; do
	while IFS=$'\t' read -r kind value more; do
		fact applied "${record##*/}" "$kind" "$value" "$more"
		case $kind in
		file | output) if [[ -L $value ]]; then links+=("$value"); elif [[ -f $value ]]; then paths+=("$value"); fi ;;
		unit) units+=("$value") ;;
		esac
	done <"$record"
done
((${#links[@]} == 0)) || find "${links[@]}" -maxdepth 0 -printf 'link\t%p\t%l\n'
if ((${#paths[@]})); then
	stat --printf 'mode\t%n\t%a\n' -- "${paths[@]}"
	sha256sum -z -- "${paths[@]}" | tr '\0' '\n' | tagged sum
fi
if [[ -d /run/systemd/system ]]; then
	systemctl show -p Id,ActiveState,UnitFileState -- "${units[@]}" | awk -v RS= '{ gsub("\n", "\t"); print "unit\t" $0 }'
fi

if [[ -f /etc/sysctl.d/99-hk.conf ]]; then
	while IFS='=' read -r key want; do
		[[ $key == [a-z]* ]] || continue
		read -ra wanted <<<"$want"
		read -ra actual <<<"$(sysctl -n "$key" 2>/dev/null)"
		[[ ${wanted[*]} == "${actual[*]}" ]] || fact sysctl "$key" "${actual[*]}"
	done </etc/sysctl.d/99-hk.conf
fi
if [[ -f /run/hk-firewall.rules ]] && nft list table inet hk 2>/dev/null | cmp -s - /run/hk-firewall.rules; then
	fact is firewall
fi

if has wg && [[ -s /etc/wireguard/wg0.key ]]; then fact mesh-key "$(wg pubkey </etc/wireguard/wg0.key)"; fi
if [[ -d /sys/class/net/wg0 ]]; then
	fact wg0 "$(</sys/class/net/wg0/mtu)" "$(wg show wg0 public-key 2>/dev/null)" \
		"$(saved_peers | digest)" \
		"$(wg show wg0 allowed-ips 2>/dev/null | awk '{ for (i = 2; i <= NF; i++) print $1, $i }' | sort | digest)"
	# Guests have one range, and nodes two. Only the nodes that are out of touch are named.
	wg show wg0 dump 2>/dev/null | awk -v now="$(printf '%(%s)T' -1)" -v OFS='\t' '
		NR == 1 { next }
		{ received += $6; sent += $7 }
		$4 !~ /,/ { if ($5) print "guest", $1, $5, $3, $4; next }
		{ peers++ }
		now - $5 > 180 { print "stale", $1 }
		END { printf "traffic\t%d\t%.0f\t%.0f\n", peers, received, sent }
	' || true
fi
# sudo hides who is calling, but the processes above it have that still.
pid=$$ caller=${SSH_CLIENT:-}
while [[ -z $caller ]] && ((pid > 1)); do
	caller=$(tr '\0' '\n' <"/proc/$pid/environ" | sed -n 's/^SSH_CLIENT=//p') || break
	pid=$(awk '$1 == "PPid:" { print $2 }' "/proc/$pid/status")
done
fact caller "${caller%% *}" "${caller##* }"

authority=(/etc/hk/pki/*)
((${#authority[@]} == 0)) || fact pki "$(cat "${authority[@]}" | digest)"
authority=(/etc/hk/pki.next/*)
((${#authority[@]} == 0)) || fact next-pki "$(cat "${authority[@]}" | digest)"
# Only what is public leaves the files that also hold a key.
awk '
	/^-----END CERTIFICATE/ { print "issued\t" FILENAME "\t" text; if (FILENAME ~ /(apiserver.crt|kubelet.pem)$/) nextfile }
	/^-----/ { text = ""; next }
	{ text = text $0 }
	$1 == "client-certificate-data:" { print "issued\t" FILENAME "\t" $2 }
' /dev/null /etc/hk/etcd/*.crt /etc/hk/tls/*.pem /etc/kubernetes/pki/[acf]*.crt /etc/kubernetes/*.conf /var/lib/kubelet/pki/*-current.pem || true
keys=$(authorized_keys "${SUDO_USER:-root}")
[[ ! -f $keys ]] || awk '!/^[ \t]*#/ { sub("\r$", ""); for (i = 2; i <= NF; i++) if ($i ~ /^AAAA/) print "authorized\t" $(i - 1) " " $i }' "$keys"
[[ ! -f /var/lib/hk/last-backup ]] || fact backup "$(awk '{ print $1; exit }' /var/lib/hk/last-backup)"
for path in /etc/hk/etcd/*.crt /etc/hk/etcd/*.key /etc/hk/tls/*.pem; do fact certificate "$path"; done
[[ ! -f /var/lib/hk/state.json ]] || fact state "$(</var/lib/hk/state.serial)" "$(digest </var/lib/hk/state.json)"
[[ ! -d /etc/kubernetes ]] || [[ -z $(find /etc/kubernetes -name '*.conf') ]] || fact is kubernetes
! joined || fact is joined
if [[ -d /var/lib/hk-etcd/member ]]; then
	fact is etcd-data
	! answers http://127.0.0.1:2381/health 2>/dev/null || fact is etcd-healthy
fi
if [[ -f /etc/kubernetes/manifests/kube-apiserver.yaml ]] && answers https://127.0.0.1:6443/readyz 2>/dev/null; then
	fact is api-ready
fi
