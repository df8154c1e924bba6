# shellcheck shell=bash
# What baseline.sh runs on the host with that $number. The first $masters are masters.
: "${number:?}" "${masters:?}"
address=10.240.0.$number pods=10.244.$number.0/24
version=v$HK_KUBERNETES_VERSION

get() { curl -fsS "$HK_MIRRORS_FILES/$1"; }
put() { install -D -m "${2:-644}" /dev/stdin "$1"; }

public_key() { wg pubkey </etc/wireguard/wg0.key; }

prepare() {
	{
		install_software
		start_runtime
		start_balancer
		start_mesh
		write_settings
		((number > masters)) || kubeadm config images pull --config /root/init.yaml
	} >&2
	public_key
}

install_software() {
	local arch program
	arch=$(dpkg --print-architecture)
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends \
		ca-certificates apparmor libseccomp2 iptables nftables haproxy wireguard-tools wireguard-go iputils-ping
	get "github.com/containerd/containerd/releases/download/v$HK_COMPONENTS_CONTAINERD/containerd-$HK_COMPONENTS_CONTAINERD-linux-$arch.tar.gz" | tar -xzC /usr/local
	get "github.com/opencontainers/runc/releases/download/v$HK_COMPONENTS_RUNC/runc.$arch" | put /usr/local/sbin/runc 755
	mkdir -p /opt/cni/bin
	get "github.com/containernetworking/plugins/releases/download/v$HK_COMPONENTS_CNI/cni-plugins-linux-$arch-v$HK_COMPONENTS_CNI.tgz" | tar -xzC /opt/cni/bin
	for program in kubeadm kubelet kubectl; do
		[[ $program == kubectl ]] && ((number > masters)) && continue
		get "dl.k8s.io/release/$version/bin/linux/$arch/$program" | put "/usr/local/bin/$program" 755
	done
}

start_runtime() {
	put /etc/containerd/config.toml <<-END
		version = 3
		imports = ["/etc/containerd/conf.d/*.toml"]
		[plugins.'io.containerd.cri.v1.images']
		pinned_images.sandbox = "registry.k8s.io/pause:3.10.1"
		registry.config_path = "/etc/containerd/certs.d"
		[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc]
		runtime_type = "io.containerd.runc.v2"
		options.SystemdCgroup = true
	END
	put /etc/containerd/certs.d/_default/hosts.toml <<-END
		[host."$HK_MIRRORS_IMAGES"]
		capabilities = ["pull", "resolve"]
	END
	put /etc/cni/net.d/10-mesh.conflist <<-END
		{"cniVersion": "1.0.0", "name": "mesh", "plugins": [
		{"type": "ptp", "mtu": 1420, "ipam": {"type": "host-local", "subnet": "$pods", "routes": [{"dst": "0.0.0.0/0"}]}},
		{"type": "portmap", "capabilities": {"portMappings": true}}]}
	END
	put /etc/systemd/system/containerd.service <<-END
		[Service]
		Type=notify
		ExecStart=/usr/local/bin/containerd
		KillMode=process
		Delegate=yes
		Restart=always
		[Install]
		WantedBy=multi-user.target
	END
	put /etc/systemd/system/kubelet.service <<-END
		[Service]
		EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
		ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --node-ip=$address \
		--kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \$KUBELET_KUBEADM_ARGS
		Restart=always
		RestartSec=2
		[Install]
		WantedBy=multi-user.target
	END
	systemctl enable containerd kubelet
	systemctl start containerd
}

start_balancer() {
	local m
	{
		cat <<-END
			defaults
			mode tcp
			timeout connect 1s
			timeout client 4h
			timeout server 4h
			retries 3
			option redispatch 1
			listen api
			bind 127.0.0.1:16443
			option httpchk GET /readyz
			default-server check check-ssl verify none inter 1s fastinter 300ms downinter 300ms rise 1 fall 2
		END
		for ((m = 1; m <= masters; m++)); do echo "server master-$m 10.240.0.$m:6443"; done
	} | put /etc/haproxy/haproxy.cfg
	systemctl restart haproxy
}

start_mesh() {
	echo net.ipv4.ip_forward=1 | put /etc/sysctl.d/99-kubernetes.conf
	sysctl -qp /etc/sysctl.d/99-kubernetes.conf
	wg genkey | put /etc/wireguard/wg0.key 600
	put /etc/wireguard/wg0.conf 600 <<-END
		[Interface]
		Address = $address/16
		ListenPort = 51820
		MTU = 1420
		Table = off
		PrivateKey = $(</etc/wireguard/wg0.key)
		PostUp = ip route add 10.244.0.0/14 dev %i; ip route add 10.96.0.0/12 dev %i
	END
	systemctl enable --now wg-quick@wg0
	# Without the first chain, a CoreDNS that starts before kube-proxy hangs for 30 s.
	nft -f - <<-END
		table inet mesh {
			chain untranslated {
				type filter hook forward priority -10
				ip daddr 10.96.0.0/12 meta l4proto tcp reject with tcp reset
				ip daddr 10.96.0.0/12 reject
			}
			chain outbound {
				type nat hook postrouting priority 110
				ip saddr $pods ip daddr != { 10.240.0.0/16, 10.244.0.0/14 } masquerade
			}
		}
	END
}

write_settings() {
	put /root/init.yaml <<-END
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: InitConfiguration
		localAPIEndpoint: {advertiseAddress: $address}
		---
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: ClusterConfiguration
		kubernetesVersion: $version
		controlPlaneEndpoint: 127.0.0.1:16443
		networking: {podSubnet: 10.244.0.0/14, serviceSubnet: 10.96.0.0/12}
		controllerManager: {extraArgs: [{name: allocate-node-cidrs, value: "false"}]}
		---
		apiVersion: kubeproxy.config.k8s.io/v1alpha1
		kind: KubeProxyConfiguration
		conntrack: {maxPerCore: 0}
		---
		{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "failSwapOn": false, ${HK_NODES_KUBELET#\{}
	END
}

# peers LINES: each is a number, a public address and a key.
peers() {
	local other endpoint key
	while read -r other endpoint key; do
		((other == number)) || wg set wg0 peer "$key" endpoint "$endpoint:51820" allowed-ips "10.240.0.$other/32,10.244.$other.0/24"
	done <<<"$1"
}

# greet: one end of each pair dials, since a pair can stall when both do.
greet() {
	local other
	for ((other = 1; other < number; other++)); do ping -nq -c 1 -i 0.2 -w 30 "10.240.0.$other" >/dev/null; done
}

init() { kubeadm init --config /root/init.yaml --upload-certs; }

# join TOKEN HASH [CERTIFICATE-KEY]
join() {
	local master=()
	(($# < 3)) || master=(--control-plane --certificate-key "$3" --apiserver-advertise-address "$address")
	kubeadm join 127.0.0.1:16443 --token "$1" --discovery-token-ca-cert-hash "$2" "${master[@]}"
}
