# shellcheck shell=bash
# Restarts the kubelet of a node that has joined. Before that, kubeadm starts it.
joined || exit 0

running=/proc/$(systemctl show -P MainPID kubelet.service)/exe
if [[ -e $running && ! $running -ef /usr/local/bin/kubelet ]]; then
	stop_kubelet # another version makes every static pod anew
else
	systemctl stop kubelet.service
fi
start_kubelet
