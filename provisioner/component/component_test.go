package component

import (
	"bytes"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/wireguard"
)

// awkward is text that means something to a shell, a template, YAML, TOML or systemd.
const awkward = `a: "b" 'c' \n $HOME {{.Name}} %s # größe @/+`

func member(name string, n byte) Member { return Member{name, netip.AddrFrom4([4]byte{10, 240, 0, n})} }

// master is the first of three, each with an etcd member.
func master() Node {
	three := []Member{member("m1", 1), member("m2", 2), member("m3", 3)}
	return Node{
		Cluster: &Cluster{
			Name: "shop", ID: "abc", MTU: 1420, Masters: three, Etcd: slices.Clone(three),
			Versions: release.Versions{Kubernetes: "1.34.3", Containerd: "2.3.8", Runc: "1.5.4", CNI: "1.9.1", Etcd: "3.6.18", CoreDNS: "1.12.1", Pause: "3.10.1"},
			Mesh:     netip.MustParsePrefix("10.240.0.0/16"), Pods: netip.MustParsePrefix("10.244.0.0/14"), Services: netip.MustParsePrefix("10.96.0.0/12"),
		},
		Facts: &node.Facts{}, Name: "m1", Address: "192.0.2.1", Arch: "arm64", SSHPorts: []int{22}, IsMaster: true, IsEtcd: true,
		Allocation: wireguard.Allocation{Address: three[0].Address, Pods: netip.MustParsePrefix("10.244.0.0/24")},
	}
}

func worker() Node {
	n := master()
	n.Name, n.IsMaster, n.IsEtcd, n.IsWorker = "w1", false, false, true
	n.Allocation = wireguard.Allocation{Address: netip.MustParseAddr("10.240.0.9"), Pods: netip.MustParsePrefix("10.244.8.0/24")}
	return n
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// fileOf returns the one file whose path ends so.
func fileOf(t *testing.T, n Node, suffix string) node.File {
	t.Helper()
	var found []node.File
	for _, c := range n.Components() {
		for _, file := range c.Files {
			if strings.HasSuffix(file.Path, suffix) {
				found = append(found, file)
			}
		}
	}
	if len(found) != 1 {
		t.Fatalf("%d files end in %s", len(found), suffix)
	}
	return found[0]
}

// document returns the one of a kind from a YAML stream.
func document[T any](t *testing.T, stream []byte, kind string) T {
	t.Helper()
	var value T
	for text := range bytes.SplitSeq(stream, []byte("\n---\n")) {
		var head typeMeta
		if yaml.Unmarshal(text, &head) == nil && head.Kind == kind {
			equal(t, yaml.Unmarshal(text, &value), nil)
			return value
		}
	}
	t.Fatalf("there is no %s in\n%s", kind, stream)
	return value
}

// Whatever else differs would be rewritten, and most of it restarted.
func TestAChangeReachesOnlyItsComponents(t *testing.T) {
	joined, applied := map[node.Trait]bool{node.Joined: true}, map[string]*node.Record{SwapName: {}}
	for name, c := range map[string]struct {
		node func() Node
		edit func(*Node)
		want string
	}{
		"new master, on a master": {master, func(n *Node) { n.Masters, n.Etcd = append(n.Masters, member("m4", 4)), n.Etcd[:1] }, "balancer"},
		"new master, on a worker": {worker, func(n *Node) { n.Masters = append(n.Masters, member("m4", 4)) }, "balancer"},
		"established":             {master, func(n *Node) { n.Initialising = true }, ""},
		"joined":                  {worker, func(n *Node) { n.Facts.Is, n.Facts.Applied = joined, applied }, ""},
		"API flag, on a worker":   {worker, func(n *Node) { n.ControlPlane.APIServer = map[string]string{"v": "2"} }, ""},
		"API flag, on a master":   {master, func(n *Node) { n.ControlPlane.APIServer = map[string]string{"v": "2"} }, "control-plane"},
		"registry":                {master, func(n *Node) { n.Registries = []Registry{{Host: "a.io"}} }, "registries"},
		"proxy":                   {master, func(n *Node) { n.Proxy.URL = "http://p:3128" }, "containerd kubelet proxy"},
		"MTU":                     {master, func(n *Node) { n.MTU = 1300 }, "cni mesh"},
		"patch release":           {master, func(n *Node) { n.Versions.Kubernetes = "1.34.4" }, "control-plane kubelet"},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := c.node(), c.node()
			c.edit(&after)
			var changed []string
			for _, now := range after.Components() {
				if was := before.Component(now.Name); !reflect.DeepEqual(was.Files, now.Files) || !reflect.DeepEqual(was.Downloads, now.Downloads) {
					changed = append(changed, now.Name)
				}
			}
			slices.Sort(changed)
			equal(t, strings.Join(changed, " "), c.want)
		})
	}
}

func TestEachRoleGetsOnlyItsPrograms(t *testing.T) {
	programs := func(n Node) string {
		var names []string
		for _, file := range AllDownloads(n.Components()) {
			equal(t, strings.Contains(file.URL, "arm64"), true)
			names = append(names, file.Name)
		}
		slices.Sort(names)
		return strings.Join(names, " ")
	}
	equal(t, programs(master()), "cni containerd etcd kubeadm kubectl kubelet runc")
	equal(t, programs(worker()), "cni containerd kubeadm kubelet runc")
	etcd := master()
	etcd.IsMaster = false
	equal(t, programs(etcd), "etcd")
	etcd.Hooks = []Hook{{Name: "a", Image: "busybox"}}
	equal(t, programs(etcd), "cni containerd etcd runc")
}

// An order that came from a map would be drift at every other plan.
func TestRenderingIsStable(t *testing.T) {
	n := master()
	many := map[string]string{"a.a": "1", "a.b": "2", "a.c": "3", "a.d": "4"}
	n.Sysctls, n.ControlPlane.APIServer, n.Facts.Sysctls = many, many, many
	first := n.Components()
	for range 10 {
		if !reflect.DeepEqual(n.Components(), first) {
			t.Fatal("the same node was rendered in two ways")
		}
	}
}

func TestSecretsAreOnlyInFilesThatAreMarkedAndPrivate(t *testing.T) {
	n := master()
	n.Proxy = Proxy{URL: "http://p:3128", Username: "u", Password: "canary"}
	private := Registry{Host: "private.io", Username: "u", Password: "canary"}
	n.Registries, n.ImageMirror = []Registry{private, {Host: "docker.io"}}, "https://private.io"
	n.Hooks = []Hook{{Name: "a", Script: []byte("canary"), Secret: true}, {Name: "b", Unit: []byte("canary"), Secret: true}}
	for _, c := range n.Components() {
		for _, file := range c.Files {
			holds := bytes.Contains(file.Content, []byte("canary")) || bytes.Contains(file.Content, []byte(private.Credentials()))
			if holds != file.Secret || holds && (file.Mode == 0 || file.Mode&0o077 != 0) {
				t.Errorf("%s holds a secret: %t, is marked: %t, has the mode %o", file.Path, holds, file.Secret, file.Mode)
			}
		}
	}
}
