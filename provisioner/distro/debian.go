package distro

import (
	"fmt"

	"github.com/hk/hk/scripts"
)

var debian = Family{
	Releases:  map[string][]string{"debian": {"12", "13"}, "ubuntu": {"22.04", "24.04", "26.04"}},
	Supported: "Debian 12 or 13, or Ubuntu 22.04, 24.04 or 26.04 LTS",
	Manager:   "dpkg-query",
	Script:    scripts.Debian,

	Packages: Packages{
		Host:          []string{"ca-certificates", "curl", "procps"},
		Updates:       []string{"unattended-upgrades"},
		Firewall:      []string{"nftables"},
		Mesh:          []string{"wireguard-tools", "iputils-ping"},
		UserspaceMesh: []string{"wireguard-go"},
		Containerd:    []string{"apparmor", "libseccomp2"},
		CNI:           []string{"iptables"},
		Balancer:      []string{"haproxy"},
		Shutdown:      []string{"dbus"},
		Volumes:       []string{"restic"},
		Backups:       []string{"age", "curl", "gzip", "tar"},
	},
	TimeDaemons:  []string{"systemd-timesyncd", "chrony", "ntp", "ntpd-rs", "ntpsec", "openntpd"},
	UnwantedUnit: "haproxy.service",

	NoRestarts: File{"/etc/needrestart/conf.d/hk.conf", `# These restart only in their node's turn: hk cluster restart.
$nrconf{override_rc}{qr(^(containerd|etcd|kubelet|wg-quick\@wg0|hk-[a-z-]+)\.service$)} = 0;
`},
	Proxy: func(address string) File {
		return File{"/etc/apt/apt.conf.d/90hk-proxy", fmt.Sprintf("Acquire::http::Proxy \"%s\";\nAcquire::https::Proxy \"%[1]s\";\n", address)}
	},
	Updates: func(on bool) File {
		days := 0
		if on {
			days = 1
		}
		return File{"/etc/apt/apt.conf.d/90hk-updates", fmt.Sprintf(`APT::Periodic::Update-Package-Lists "%d";
APT::Periodic::Unattended-Upgrade "%[1]d";
Unattended-Upgrade::Automatic-Reboot "false";
`, days)}
	},
}
