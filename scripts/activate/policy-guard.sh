# shellcheck shell=bash
# Starts the guard of NetworkPolicy, or with no units takes away what it and the enforcer have left.
# With $running set the node has pods, which must not be cut off by an enforcer that cannot start.
: "${running=}"
if [[ -z ${units[*]-} ]]; then
	drop_policy_rules
elif [[ $running ]] && ! await 300 "the NetworkPolicy enforcer" /etc/hk/policy-guard.sh check; then
	systemctl disable -q "${units[@]}"
	rm /etc/systemd/system/kubelet.service.d/hk-policy.conf
	systemctl daemon-reload
	die "NetworkPolicy is not enforced on this node: look at its kube-network-policies pod in kube-system"
else
	systemctl start "${units[@]}" hk-policy-guard.service || explain hk-policy-guard.service
fi
