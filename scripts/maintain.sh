# shellcheck shell=bash
# The work of a node's turn in a rolling operation, named by the argument.
has_etcd() { [[ -d /var/lib/hk-etcd/member ]]; }

case $1 in
patch)
	use_proxy
	upgrade_packages
	;;
reboot)
	! joined || stop_kubelet
	sync
	# A moment later, so that this script's answer gets out.
	systemd-run -q --collect --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot
	;;
restart)
	! joined || stop_kubelet
	! has_etcd || restart_etcd
	if joined; then
		systemctl restart containerd.service
		systemctl reload-or-restart hk-balancer.service
		start_kubelet
	fi
	;;
leave)
	[[ -f /etc/kubernetes/kubelet.conf ]] || exit 0
	stop_kubelet
	reset_node
	rm -f /etc/hk/tls/kubelet.pem
	;;
spare)
	drop_service_rules
	;;
sync)
	sync
	;;
esac
