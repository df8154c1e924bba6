# shellcheck shell=bash
# Takes off a host what hk put there for $cluster, and only that. The mark goes
# last, so that an interrupted run can be repeated.
: "${cluster:?}"
shopt -s nullglob
[[ -f /var/lib/hk/cluster && $(</var/lib/hk/cluster) == "$cluster" ]] || exit 0

recorded() { cat /dev/null /var/lib/hk/applied/* | awk -F'\t' -v kind="$1" '$1 == kind { print $2 }'; }

if [[ -f /var/lib/hk/applied/kubelet ]]; then
	systemctl stop kubelet.service || true
	if systemctl -q is-active containerd.service && command -v kubeadm >/dev/null; then
		kubeadm reset phase cleanup-node --cri-socket unix:///run/containerd/containerd.sock >&2 || true
	fi
fi
recorded unit | while read -r unit; do systemctl disable -q --now -- "$unit" || true; done

folders=(/etc/hk /opt/hk /var/lib/hk-etcd{,.next,.replaced})
if [[ -f /var/lib/hk/applied/containerd ]]; then
	systemctl kill -s KILL containerd.service 2>/dev/null || true # shims outlive the daemon
	folders+=(/run/containerd /var/lib/containerd)
fi
if [[ -f /var/lib/hk/applied/kubelet ]]; then
	systemctl stop kubepods.slice 2>/dev/null || true
	folders+=(/etc/kubernetes /var/lib/kubelet /var/log/pods /var/log/containers /var/log/kubernetes /var/lib/cni /run/cni)
	drop_service_rules
	[[ ! -f /var/lib/hk/applied/policy-guard ]] || drop_policy_rules
	# The kubelet writes this, to have the time for a graceful shutdown.
	rm -f /etc/systemd/logind.conf.d/99-kubelet.conf
fi
for folder in "${folders[@]}"; do
	[[ -d $folder ]] || continue
	# A volume that is still mounted holds the user's data.
	findmnt -rno TARGET | awk -v below="$folder/" 'index($0, below) == 1' | sort -r | while read -r mount; do
		umount -l "$(printf '%b' "$mount")"
	done
	find "$folder" -xdev -mindepth 1 -delete
	rmdir "$folder" 2>/dev/null || true
done

# The operators' keys go too, unless they are the only way in.
keys=$(authorized_keys "${SUDO_USER:-root}")
if [[ -f /var/lib/hk/applied/operators && -f $keys ]] && others=$(grep -v ' hk:[^ ]*$' "$keys") && grep -q '^[^#]*AAAA' <<<"$others"; then
	printf '%s\n' "$others" >"$keys"
fi
recorded file | while IFS= read -r path; do give_back "$path"; done
rm -rf /var/lib/hk/applied
rm -f /etc/wireguard/wg0.key /etc/wireguard/wg0.peers /run/hk-firewall.rules
nft delete table inet hk-etcd-pause 2>/dev/null || true # left by an hk that was killed
restore_sysctls

if [[ -s /var/lib/hk/packages ]]; then
	mapfile -t packages </var/lib/hk/packages
	remove_packages --purge "${packages[@]}"
	for package in "${packages[@]}"; do
		unit=/etc/systemd/system/$package.service
		[[ $(readlink "$unit") != /dev/null ]] || rm "$unit"
	done
fi
rmdir /opt/containerd/{bin,lib} /opt/containerd /opt/cni/bin /opt/cni /etc/cni/net.d /etc/cni /etc/containerd/certs.d/* /etc/containerd/{certs.d,conf.d} /etc/containerd \
	/etc/needrestart/conf.d /etc/needrestart /etc/systemd/{networkd,logind}.conf.d /etc/systemd/system/{wg-quick@wg0,kubelet}.service.d 2>/dev/null || true
systemctl daemon-reload
rm -rf /var/lib/hk
