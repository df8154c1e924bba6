# shellcheck shell=bash
# Functions for every script.

say() { printf '%s\n' "$*" >&2; }

die() {
	say "$@"
	exit 1
}

# await SECONDS WHAT COMMAND...: repeats COMMAND until it succeeds. hk shows
# lines that start with "waiting for" beside the step.
await() {
	local limit=$1 what=$2 began=$SECONDS told=$((SECONDS - 4)) last
	shift 2
	until last=$("$@" 2>&1); do
		last=${last##*$'\n'}
		if ((SECONDS - began >= limit)); then
			say "gave up after ${limit}s waiting for $what${last:+: $last}"
			return 1
		fi
		if ((SECONDS - told >= 5)); then
			say "waiting for $what${last:+: $last}"
			told=$SECONDS
		fi
		# Asking often would slow a small machine down just when it is busiest.
		if ((SECONDS - began < 3)); then sleep 0.25; else sleep 1; fi
	done
}

# answers URL: a health check of something on this node.
answers() { curl -fsSk --noproxy '*' --max-time 3 -o /dev/null "$1"; }

# explain UNIT: fails with the end of the unit's log.
explain() {
	journalctl -u "$1" -n 12 --no-pager -o cat >&2 || true
	exit 1
}

# without FILE: the lines of standard input that are not in FILE. Rust's comm misreads pipes.
without() { grep -vxFf "$1" || (($? == 1)); }

# flush PATH...: makes files, or folders' entries, outlast a power cut. Without
# -d, Rust's coreutils would write out every file system instead.
flush() { sync -d -- "$@"; }

# replace PATH MODE: swaps in standard input, whole or not at all, even if the power fails.
replace() {
	local new=${1%/*}/.hk-new.$BASHPID
	[[ -d ${1%/*}/ ]] || mkdir -p -- "${1%/*}"
	(umask 077 && cat >"$new")
	chmod "$2" "$new"
	[[ $1 == /run/* ]] || flush "$new"
	mv -fT -- "$new" "$1"
	[[ $1 == /run/* ]] || flush "${1%/*}/"
}

# begin WORK and finish WORK keep a mark in /var/lib/hk for as long as that work
# may be half done. The work must be on disk before it is finished.
begin() { replace "/var/lib/hk/$1" 644 </dev/null; }
finish() { rm -f "/var/lib/hk/$1" && flush /var/lib/hk; }

# keep_original PATH: saves what was at PATH before hk, for give_back.
keep_original() {
	if [[ -e $1 || -L $1 ]] && [[ ! -e /var/lib/hk/original$1 ]]; then
		[[ ! -d $1 ]] || die "$1 is a folder, where hk wants a file"
		install -d -m 700 /var/lib/hk/original
		local copy=/var/lib/hk/original$1
		mkdir -p -- "${copy%/*}"
		cp -aT -- "$1" "$copy.hk-new"
		[[ -L $1 ]] || flush "$copy.hk-new"
		mv -fT -- "$copy.hk-new" "$copy"
		flush "${copy%/*}"
	fi
}

# give_back PATH: removes hk's file, and puts back what it replaced.
give_back() {
	if [[ -e /var/lib/hk/original$1 || -L /var/lib/hk/original$1 ]]; then
		mkdir -p -- "${1%/*}/"
		mv -fT -- "/var/lib/hk/original$1" "$1"
	else
		rm -f -- "$1"
	fi
}

# restore_sysctls [KEEP...]: sets back what hk changed, but for the keys given.
restore_sysctls() {
	local saved
	for saved in /var/lib/hk/sysctls/*; do
		[[ -f $saved && " $* " != *" ${saved##*/} "* ]] || continue
		sysctl -qw "$(<"$saved")" || true
		rm "$saved"
	done
}

# use_proxy: sends this script's downloads through the cluster's proxy, if any.
use_proxy() {
	local line
	[[ -f /etc/hk/proxy.env ]] || return 0
	while IFS= read -r line; do export "${line?}"; done </etc/hk/proxy.env
}

# saved_peers: wg0's peers file, as sorted lines of "KEY ALLOWED ENDPOINT".
saved_peers() {
	[[ -f /etc/wireguard/wg0.peers ]] || return 0
	awk '
		function flush() { if (key != "") print key, allowed, endpoint }
		$1 == "[Peer]" { flush(); key = allowed = "?"; endpoint = "-"; next }
		$1 == "PublicKey" { key = $3; next }
		$1 == "AllowedIPs" { allowed = $3; next }
		$1 == "Endpoint" { endpoint = $3; next }
		NF && $0 != "PersistentKeepalive = 25" { print "?", $0 }
		END { flush() }
	' /etc/wireguard/wg0.peers | sort
}

# joined: has kubeadm finished on this node?
joined() { [[ -f /etc/kubernetes/kubelet.conf && ! -e /var/lib/hk/joining ]]; }

# begin_joining: undoes a failed init or join, and only that. etcd's data and
# the CAs live where kubeadm does not look.
begin_joining() {
	if [[ -e /var/lib/hk/joining ]]; then
		say "cleaning up after an attempt that did not finish"
		reset_node
	fi
	begin joining
}

# retry_cri_timeouts TEXT COMMAND...: kubeadm gives containerd 2 s to answer, which a small node
# misses while it unpacks images. COMMAND gets more tries while it reports that together with TEXT.
retry_cri_timeouts() {
	local pause said status
	for pause in 5 10 20 40 60 ''; do
		status=0
		# sed writes to the standard error that it has. tee would open the job's log again, and empty it.
		said=$(set -o pipefail && "${@:2}" 2>&1 | sed -u 'w /dev/stderr') || status=$?
		[[ $pause && $said == *"$1"* && $(grep -v 'failed to pull image' <<<"$said") == *'code = DeadlineExceeded'* ]] || return "$status"
		say "waiting for containerd, which is too busy to answer kubeadm"
		sleep "$pause"
	done
}

# reset_node: removes the pods and kubeadm's files. If the pods stay, kubeadm only warns.
reset_node() {
	retry_cri_timeouts 'Failed to remove containers' kubeadm reset phase cleanup-node --cri-socket unix:///run/containerd/containerd.sock
}

# run_kubeadm init|join CONFIG FLAG...: is repeated only if it failed in its preflight checks, and so has written nothing.
run_kubeadm() { retry_cri_timeouts '[ERROR ' try_kubeadm "$@"; }

# try_kubeadm init|join CONFIG FLAG...: with $cgroup_v1 set, the user has opted for
# cgroup v1. kubeadm can only be told to ignore all that it finds of the system,
# so a first run shows that it finds nothing else.
try_kubeadm() {
	local found errors
	if [[ ${cgroup_v1-} ]] && ! found=$(kubeadm "$1" phase preflight --config "$2" 2>&1); then
		errors=$(grep -F '[ERROR ' <<<"$found") || die "$found"
		! grep -vF '[ERROR SystemVerification]: cgroups v1 support is deprecated' <<<"$errors" >&2 || die "kubeadm's preflight checks failed"
		set -- "$@" --ignore-preflight-errors SystemVerification
	fi
	kubeadm "$1" --config "${@:2}" >&2
}

# flush_kubernetes: makes kubeadm's files outlast a power cut. Hidden ones are the kubelet's, and come and go.
flush_kubernetes() {
	find /etc/kubernetes /var/lib/kubelet/{*.yaml,pki} \( -type f -o -type d \) ! -name '.*' -exec sync -d {} +
}

gone() { ! kill -0 "$1" 2>/dev/null; }

control_plane_answers() {
	answers https://127.0.0.1:6443/readyz && answers https://127.0.0.1:10257/healthz && answers https://127.0.0.1:10259/healthz
}

is_master() { [[ -f /etc/kubernetes/manifests/kube-apiserver.yaml ]]; }

# stop_kubelet: on a master it also ends the control plane in its own time, so
# that no request fails. A starting kubelet would give it two seconds. What is
# left after $grace seconds is killed: without etcd, an API server may never end.
stop_kubelet() {
	local pid
	systemctl stop kubelet.service
	for pid in $(pgrep -f '^kube-(controller-manager|scheduler) ') $(pgrep -f '^kube-apiserver '); do
		kill "$pid" 2>/dev/null || continue
		await "${grace:-90}" "the control plane to stop" gone "$pid" && continue
		kill -KILL "$pid" 2>/dev/null || continue
		await 30 "the control plane to be killed" gone "$pid"
	done
}

start_kubelet() {
	systemctl start kubelet.service
	await 60 "the kubelet" answers http://127.0.0.1:10248/healthz || explain kubelet.service
	! is_master || await 300 "the control plane" control_plane_answers
}

restart_etcd() {
	systemctl stop etcd.service
	systemctl start --no-block etcd.service
	await 180 "etcd to have a quorum" answers http://127.0.0.1:2381/health || explain etcd.service
}

# kubelet_certificate PEM: the kubelet renews it by itself from then on.
kubelet_certificate() {
	printf '%s' "$1" | replace /var/lib/kubelet/pki/kubelet-client-first.pem 600
	ln -sf /var/lib/kubelet/pki/kubelet-client-first.pem /var/lib/kubelet/pki/kubelet-client-current.pem
}

copy_authority() {
	local file
	for file in ca.crt front-proxy-ca.crt sa.pub; do replace "/etc/kubernetes/pki/$file" 644 <"/etc/hk/pki/$file"; done
	for file in ca.key front-proxy-ca.key sa.key; do replace "/etc/kubernetes/pki/$file" 600 <"/etc/hk/pki/$file"; done
	# The controller manager signs only with a file that has one certificate.
	awk '{ print } /END CERTIFICATE/ { exit }' /etc/hk/pki/ca.crt | replace /etc/kubernetes/pki/signer.crt 644
}

# certify_control_plane [all]: issues the API server's certificate anew, and
# those of the others that are missing, or all.
certify_control_plane() {
	local config=/etc/hk/kubernetes/kubeadm.yaml user file
	copy_authority
	rm -f /etc/kubernetes/pki/apiserver.{crt,key}
	(($# == 0)) || rm -f /etc/kubernetes/pki/{apiserver-kubelet,front-proxy}-client.{crt,key} /etc/kubernetes/{admin,controller-manager,scheduler}.conf
	kubeadm init phase certs all --config "$config" >/dev/null
	cat /etc/hk/pki/bridge.crt >>/etc/kubernetes/pki/apiserver.crt
	for user in admin controller-manager scheduler; do
		file=/etc/kubernetes/$user.conf
		[[ ! -s $file ]] || continue
		kubeadm init phase kubeconfig "$user" --config "$config" >/dev/null
		# kubeadm trusts only the first of several CAs.
		cmp -s /etc/kubernetes/pki/{ca,signer}.crt || kubectl --kubeconfig "$file" config set-cluster \
			"$(kubectl --kubeconfig "$file" config get-clusters | tail -n 1)" --certificate-authority /etc/kubernetes/pki/ca.crt --embed-certs >/dev/null
	done
	flush_kubernetes
}

# authorized_keys USER: the path of that file.
authorized_keys() {
	local home
	IFS=: read -r _ _ _ _ _ home _ <<<"$(getent passwd "$1")"
	printf '%s/.ssh/authorized_keys\n' "$home"
}

# drop_service_rules: removes what kube-proxy has left, which would go on sending packets to pods that are gone.
drop_service_rules() {
	local tables rules
	for tables in iptables ip6tables; do
		if rules=$("$tables-save" 2>/dev/null) && [[ $rules == *KUBE-* ]]; then
			grep -vE 'KUBE-|CNI-' <<<"$rules" | "$tables-restore"
		fi
	done
	for tables in ip ip6; do nft delete table "$tables" kube-proxy 2>/dev/null || true; done
}

# drop_policy_rules: lets pods' packets pass without the NetworkPolicy enforcer, which leaves its rules behind.
drop_policy_rules() {
	local table
	systemctl stop hk-policy-guard.service 2>/dev/null || true
	systemctl reset-failed hk-policy-guard.service 2>/dev/null || true
	for table in hk-policy kube-network-policies; do nft delete table inet "$table" 2>/dev/null || true; done
	rm -f /run/hk-policy-guard
}
