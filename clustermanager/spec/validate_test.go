package spec

import (
	"fmt"
	"strings"
	"testing"
)

// A verdict is more lines for a valid file, and the one problem that they cause, if any.
type verdict struct{ text, want string }

func judge(t *testing.T, format string, verdicts []verdict) {
	t.Helper()
	for _, v := range verdicts {
		t.Run(v.text, func(t *testing.T) {
			_, err := load(fmt.Sprintf(format, v.text))
			if v.want == "" {
				wantProblems(t, err)
			} else {
				wantProblems(t, err, v.want)
			}
		})
	}
}

func TestValidName(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "1-a": true, strings.Repeat("a", 51): true, strings.Repeat("a", 52): false,
		"": false, "A": false, "-a": false, "a.b": false, "../a": false, "a\n": false,
	} {
		if err := ValidName(name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestValidateWithoutAFile(t *testing.T) {
	wantProblems(t, Cluster{}.Validate(), "apiVersion: must be hk/v1", "kind: must be Cluster", "name: is required", "pools: a cluster needs")
	wantProblems(t, mustLoad(t, base).Validate())
}

func cloudPool(name, roles string, count int) string {
	return fmt.Sprintf("{name: %s, roles: [%s], count: %d, hetzner: {}},", name, roles, count)
}

func TestTopology(t *testing.T) {
	judge(t, header+"pools: [%s]", []verdict{
		{cloudPool("m", "master", 4), ""},
		{cloudPool("m", "master", 2) + cloudPool("e", "etcd", 1), ""},
		{cloudPool("m", "master, etcd", 2) + cloudPool("w", "worker, etcd", 1), ""},
		{cloudPool("m", "master", 0) + cloudPool("w", "worker", 1), "at least one node with the master role"},
		{cloudPool("m", "master", 1) + cloudPool("e", "etcd", 9), "at most 7"},
	})
	judge(t, header+"pools: ["+cloudPool("m", "master", 1)+cloudPool("w", "worker", 3)+"]\netcd: {members: %s}", []verdict{
		{"3", ""},
		{"2", "odd number"},
		{"-1", "odd number"},
		{"9", "use 1, 3, 5 or 7"},
		{"5", "only 4 nodes"},
	})
}

// A running cluster may be in any of these shapes, so all of them load.
func TestLopsided(t *testing.T) {
	for _, c := range []struct{ pools, more, want string }{
		{cloudPool("m", "master", 2), "", "use 1 or 3 masters, or an etcd pool"},
		{cloudPool("m", "master", 2) + cloudPool("e", "etcd", 0), "", "use 1 or 3 masters"},
		{cloudPool("m", "master, etcd", 3) + cloudPool("e", "etcd", 1), "", "odd number"},
		{cloudPool("m", "master", 4), "", ""},
		{cloudPool("m", "master", 1) + cloudPool("e", "etcd", 0), "", ""},
		{cloudPool("m", "master", 2) + cloudPool("e", "etcd", 3), "", ""},
		{cloudPool("m", "master", 2) + cloudPool("w", "worker", 1), "etcd: {members: 3}", ""},
	} {
		err := mustLoad(t, header+"pools: ["+c.pools+"]\n"+c.more).Lopsided()
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.pools, c.more, err, c.want)
		}
	}
}

func TestPools(t *testing.T) {
	judge(t, base+"  - {%s}", []verdict{
		{"name: w, roles: [worker], hetzner: {}", ""},
		{"name: master, roles: [worker], hetzner: {}", `"master" is already used by pools[0]`},
		{"name: " + strings.Repeat("w", 54) + ", roles: [worker], hetzner: {}", "longer than 63"},
		{"name: w, hetzner: {}", "roles: is required"},
		{"name: w, roles: [node], hetzner: {}", "not one of master, etcd, worker"},
		{"name: w, roles: [worker, worker], hetzner: {}", "already used"},
	})
	const host = "hosts: [{name: a, address: a}]"
	judge(t, base+"  - {name: w, roles: [worker], %s}", []verdict{
		{"count: 1", "needs a provider"},
		{"hetzner: {}, " + host, "both hetzner and hosts"},
		{"hetzner: {}, count: -1", "must not be negative"},
		{"hetzner: {type: CX 23}", "not a server type"},
		{"hetzner: {locations: [fsn1, fsn1]}", "already used"},
		{host + ", count: 1", "count: is for cloud pools"},
		{host + ", cloudInit: '#!/bin/sh'", "cloudInit: is for cloud pools"},
	})
}

func TestHosts(t *testing.T) {
	judge(t, base+"  - {name: w, roles: [worker], hosts: [{name: a, address: '2001:db8::1'}, {%s}]}", []verdict{
		{"name: b, address: '2001:db8::1', port: 23", ""},
		{"name: b, address: '2001:db8::1', bastion: 'me@[2001:db8::2]:22'", ""},
		{"name: b, address: My_Alias, user: a.b@corp, endpoint: '192.0.2.1:4500'", ""},
		{"name: b, address: '2001:DB8:0::1', port: 22", "already used by pools[1].hosts[0]"},
		{"name: a, address: b", `name: "a" is already used`},
		{"name: shop-master-07, address: b", "kept for a node of pool"},
		{"name: b", "address: is required"},
		{"name: b, address: 192.0.2.256", "not an address"},
		{"name: b, address: 'b:22'", "not an address"},
		{"name: b, address: -v", "not an address"},
		{"name: b, address: me@b", "the user has its own key"},
		{"name: b, address: 10.240.0.9", "lies in network.mesh"},
		{"name: b, address: b, user: $(id)", "not a user name"},
		{"name: b, address: b, port: 65536", "not a port"},
		{"name: b, address: b, bastion: '@c'", "must be [user@]host[:port]"},
		{"name: b, address: b, endpoint: 'c:0'", "is not host[:port]"},
	})
}

func TestClusterKeys(t *testing.T) {
	judge(t, base+"  - {name: w, roles: [worker], count: 6, hetzner: {}}\n%s", []verdict{
		{"network: {mesh: 10.0.0.0/28, pods: 10.1.0.0/21, services: 10.2.0.0/27, mtu: 8920}", ""},
		{"network: {mesh: 10.0.0.0/29}", "too small for 7 nodes: use a /28"},
		{"network: {pods: 10.1.0.0/22}", "use a /21"},
		{"network: {services: 10.2.0.0/28}", "between a /12 and a /27"},
		{"network: {mesh: 10.96.0.0/16}", "network.mesh: 10.96.0.0/16 overlaps network.services"},
		{"network: {mesh: 10.0.0.1/16}", "write 10.0.0.0/16"},
		{"network: {mesh: 'fd00::/64'}", "not an IPv4 range"},
		{"network: {pods: 127.0.0.0/16}", "loopback"},
		{"network: {pods: 239.0.0.0/16}", "multicast"},
		{"network: {mtu: 1199}", "between 1200 and 8920"},
		{"kubernetes: {version: v1.99.0}", ""},
		{"kubernetes: {version: latest}", "not a version"},
		{"components: {runc: v1.5.4, etcd: 3.6}", "components.etcd"},
		{"kubernetes: {scheduler: {flags: {--v: 2}}}", `without its dashes: "v"`},
		{"kubernetes: {scheduler: {flags: {v=2: }}}", "not a flag name"},
		{"kubernetes: {apiServer: {flags: {etcd-servers: a}}}", "is set by hk"},
		{"kubernetes: {apiServer: {flags: {anonymous-auth: false}}}", "flags.anonymous-auth: cannot be set"},
		{"kubernetes: {apiServer: {flags: {oidc-client-id: a}}}", "use kubernetes.oidc"},
		{"kubernetes: {apiServer: {flags: {audit-policy-file: a}}}", "use kubernetes.audit.policy"},
		{"kubernetes: {apiServer: {flags: {a: $(HOME)}}}", "the kubelet would expand"},
		{`kubernetes: {apiServer: {flags: {a: "b\nc"}}}`, "one line"},
		{"kubernetes: {kubeProxy: {config: {clusterCIDR: a}}}", "is set by hk"},
		{"kubernetes: {oidc: {issuerURL: 'http://a', clientID: a}}", "must be an https:// URL"},
		{"kubernetes: {oidc: {issuerURL: 'https://a'}}", "clientID: is required"},
		{"kubernetes: {audit: {policy: 'kind: Pod'}}", "kind: Policy"},
		{"kubernetes: {audit: {policy: '{apiVersion: audit.k8s.io/v1, kind: Policy}'}}", "at least one rule"},
		{"kubernetes: {audit: {policy: '{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: All}]}'}}", "rule 1 needs a level"},
		{"api: {hostname: a.example.com, extraNames: ['*.example.com', '2001:db8::1']}", ""},
		{"api: {hostname: 192.0.2.1}", "belongs in api.extraNames"},
		{"api: {extraNames: ['https://a']}", "extraNames[0]"},
		{"firewall: {rules: [{name: größe, port: 1-65535}]}", ""},
		{"firewall: {rules: [{name: a, port: 1}, {name: a, port: 2}]}", "already used"},
		{`firewall: {rules: [{name: "a\nb", port: 1}]}`, "printable"},
		{"firewall: {rules: [{name: a, port: 2-1}]}", "not a port"},
		{"firewall: {rules: [{name: a, port: 1, protocol: icmp}]}", "not one of tcp, udp"},
		{"firewall: {rules: [{name: a, port: 1, from: [any]}]}", "from[0]"},
		{"mirrors: {files: 'http://[2001:db8::1]:8080/a/b'}", ""},
		{"mirrors: {files: mirror.example.com}", "not an http:// or https:// URL"},
		{"mirrors: {images: 'https://a/$(id)'}", "percent-encoded"},
		{"registries: [{host: a.io}, {host: 'a.io:5000'}]", ""},
		{"registries: [{host: a.io}, {host: 'A.io:443'}]", "already used by registries[0]"},
		{"registries: [{host: 'https://a.io'}]", "without scheme"},
		{"registries: [{host: a.io, mirrors: ['https://u:p@b']}]", "must not hold a user name"},
		{"registries: [{host: a.io, username: u}]", "password: is required"},
		{"registries: [{host: a.io, password: {fromEnv: P}}]", "username: is required"},
		{"registries: [{host: a.io, ca: ca.pem}]", "{fromFile: PATH}"},
		{"registries: [{host: a.io, ca: {fromEnv: A, fromFile: b}}]", "more than one source"},
		{"proxy: {noProxy: [a]}", "proxy.url: is required"},
		{"proxy: {url: 'http://a:99999'}", "port"},
		{"proxy: {url: 'http://a', noProxy: ['a,b']}", "without commas"},
		{"hetzner: {firewall: {mode: ignore}}", ""},
		{"hetzner: {firewall: {mode: off}}", "not one of managed, check, ignore"},
		{"hetzner: {firewall: {mode: check}}", "name: is required"},
		{"hetzner: {firewall: {name: mine}}", "mode must be check or ignore"},
	})
}

func TestNodeSettings(t *testing.T) {
	judge(t, base+"nodes: {%s}", []verdict{
		{"labels: {a/b/c: d}", "not a Kubernetes key"},
		{"labels: {a: größe}", "not a Kubernetes value"},
		{"taints: ['a:NoSchedule', 'a=b:NoExecute']", ""},
		{"taints: ['a:NoSchedule', 'a=b:NoSchedule']", "already used"},
		{"taints: [a=b]", "not a taint"},
		{"taints: ['a:Never']", "the effect"},
		{"kubelet: {cgroupDriver: a}", "is set by hk"},
		{"kubelet: {max-pods: 1}", "not like flags"},
		{"packages: [g++, openssh-server-]", "packages[1]"},
		{"sysctls: {net/ipv4/ip_forward: 0}", "must be 1"},
		{"sysctls: {swappiness: 1}", "not a sysctl"},
		{`sysctls: {vm.a: "1\nvm.b=2"}`, "one line"},
		{"cloudInit: 'packages: []'", "must start with"},
		{`cloudInit: "#cloud-config\na: ["`, "not valid YAML"},
		{`cloudInit: "#cloud-config\n- a"`, "not a YAML mapping"},
	})
	judge(t, base+"nodes: {files: [{path: /a, content: a}, {content: a, %s}]}", []verdict{
		{`path: "/etc/hk2/it's $(größe)", mode: 755`, ""},
		{"path: /a", "already used"},
		{"path: b", "not an absolute path"},
		{"path: /b/../etc/hk/c", "not a clean path"},
		{`path: "/b\n"`, "one line"},
		{"path: /b/", "names a folder"},
		{"path: /etc", "names a folder"},
		{"path: /etc/hk", "belongs to hk"},
		{"path: /var/lib/hk-etcd/a", "belongs to hk"},
		{"path: /etc/wireguard/wg0.conf", "belongs to hk"},
		{"path: /b, mode: 4755", "not an octal mode"},
		{"path: /b, mode: 420", "looks like a decimal number"},
	})
	judge(t, base+"nodes: {hooks: [{name: a, script: a}, {%s}]}", []verdict{
		{"name: b, after: runtime, container: {image: a}", ""},
		{"name: b, before: join, container: {image: a}", ""},
		{"name: b, before: runtime, container: {image: a}", "before: is too early"},
		{"name: b, container: {}", "image: is required"},
		{`name: b, container: {image: a, command: ["\0"]}`, "NUL"},
		{"name: a, script: a", "already used"},
		{"name: b c, script: a", "not a valid name"},
		{"name: b", "exactly one of"},
		{"name: b, script: a, unit: '[Service]'", "exactly one of"},
		{"name: b, unit: a.service", "[Service]"},
		{"name: b, script: a, before: join, after: join", "both before and after"},
		{"name: b, script: a, after: boot", "not one of packages"},
	})
}
