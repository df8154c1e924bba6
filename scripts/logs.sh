# shellcheck shell=bash
# Prints what helps with a bug report. It reads no file that holds a key.
show() {
	printf '\n==== %s\n' "$*"
	"$@" 2>&1 | cut -c 1-2000 || true
}

show uname -a
show df -h /var/lib
show ip address
show ip route
show wg show wg0
show nft list table inet hk
show systemctl --failed --no-pager
for unit in etcd kubelet containerd hk-balancer hk-backup wg-quick@wg0; do
	show journalctl -u "$unit" -n 400 --no-pager
done
for log in /var/log/pods/kube-system_{kube-,coredns}*/*/*.log; do
	[[ ! -f $log ]] || show tail -n 200 "$log"
done
