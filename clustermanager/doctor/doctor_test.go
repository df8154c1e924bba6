package doctor

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/node"
)

// healthy is three etcd nodes, which need no API server to count as working.
func healthy() Exam {
	e := Exam{State: &state.State{MTU: 1420}, Nodes: map[string]Probe{}, Seen: cluster.Observation{Facts: map[string]*node.Facts{}, Silent: map[string]error{}}}
	for i, name := range []string{"a", "b", "c"} {
		n := state.Node{Name: name, Etcd: state.Voter, Stage: state.Ready}
		n.Allocation.Address = netip.AddrFrom4([4]byte{10, 240, 0, byte(i + 1)})
		e.State.Nodes = append(e.State.Nodes, n)
		e.Seen.Facts[name] = &node.Facts{Is: map[node.Trait]bool{node.EtcdHealthy: true}, DiskMiB: 9000, UplinkMTU: 1500, Mesh: &node.Mesh{MTU: 1420}}
		e.Seen.Facts[name].Units = map[string]node.Unit{"chrony.service": {Active: true}}
		e.Members = append(e.Members, etcd.Member{Address: n.Allocation.Address, Healthy: true})
		e.Nodes[name] = Probe{}
	}
	return e
}

func TestEachFaultIsFoundOnce(t *testing.T) {
	probe := func(text string) func(*Exam) { return func(e *Exam) { e.Nodes["a"] = ParseProbe(text, nil) } }
	for want, spoil := range map[string]func(*Exam){
		"":               probe("peer\tb\tok\n"),
		"mesh[a b]":      probe("peer\tb\tno-handshake\npeer\tc\tok\n"),
		"mesh[a c]":      probe("peer\tc\tsilent\n"),
		"mtu[a b]":       probe("peer\tb\tsmall\n"),
		"balancer[a]":    probe("balancer\tconnection refused\n"),
		"mtu[a]":         func(e *Exam) { probe("peer\tb\tsmall\n")(e); e.Seen.Facts["a"].UplinkMTU = 1400 },
		"mtu[b]":         func(e *Exam) { e.Seen.Facts["b"].Mesh.MTU = 1300 },
		"dns[a]":         func(e *Exam) { e.Nodes["a"] = Probe{DNS: errors.New("no answer")} },
		"network[a]":     func(e *Exam) { e.Seen.Facts["a"].Sysctls = map[string]string{"net.ipv4.ip_forward": "0"} },
		"network[b]":     func(e *Exam) { e.Seen.Facts["b"].Applied = map[string]*node.Record{"firewall": {}} },
		"api[]":          func(e *Exam) { e.APIError = errors.New("timeout") },
		"clock[b]":       func(e *Exam) { e.Seen.Facts["b"].Skew = time.Minute },
		"clock[c]":       func(e *Exam) { e.Seen.Facts["c"].Units["chrony.service"] = node.Unit{Enabled: true} },
		"disk[c]":        func(e *Exam) { e.Seen.Facts["c"].DiskMiB = 100 },
		"etcd[]":         func(e *Exam) { e.Members = append(e.Members, etcd.Member{ID: 7}) },
		"etcd[b]":        func(e *Exam) { e.Members[1].Healthy = false },
		"etcd[c]":        func(e *Exam) { e.Members = e.Members[:2] },
		"certificates[]": func(e *Exam) { e.Expiries = []string{"it expires: run hk cluster certs renew"} },
		"node[c]": func(e *Exam) {
			delete(e.Seen.Facts, "c")
			delete(e.Nodes, "c")
			e.Seen.Silent["c"] = errors.New("no answer")
		},
	} {
		e := healthy()
		spoil(&e)
		report, got := e.Report(), ""
		for _, f := range report.Findings {
			got += fmt.Sprint(f.Check, f.Nodes)
			if f.Problem == "" || len(f.Remedy) < 10 {
				t.Errorf("%s lacks its problem or remedy: %+v", want, f)
			}
		}
		if got != want || report.Healthy != (want == "") {
			t.Errorf("got %q (healthy: %v), want %q", got, report.Healthy, want)
		}
	}
}

func TestSample(t *testing.T) {
	for _, size := range []int{2, everyPair, 1000} {
		nodes := make([]state.Node, size)
		for i := range nodes {
			nodes[i].Name = fmt.Sprint(i)
		}
		nodes[1].Roles = []spec.Role{spec.Master}
		tried := map[[2]string]int{}
		for i, n := range nodes {
			for _, peer := range Sample(nodes, i) {
				tried[[2]string{min(n.Name, peer.Name), max(n.Name, peer.Name)}]++
			}
		}
		for _, n := range nodes {
			if got := tried[[2]string{min(n.Name, "1"), max(n.Name, "1")}]; n.Name != "1" && got != 1 {
				t.Fatalf("of %d nodes, %s tries the master %d times", size, n.Name, got)
			}
		}
		if size <= everyPair && len(tried) != size*(size-1)/2 || len(tried) > size*everyPair/2 {
			t.Errorf("%d nodes try %d pairs", size, len(tried))
		}
	}
}

func TestAdviceIsNoFault(t *testing.T) {
	for example, want := range map[string]string{"production": "", "ha": "backups access access ", "minimal": "masters backups access access "} {
		file, err := spec.LoadOffline("../../docs/examples/"+example+".yaml", nil)
		if err != nil {
			t.Fatal(err)
		}
		e := healthy()
		e.State.Spec, e.State.Defaults = file, state.NewDefaults(file, nil)
		report, got := e.Report(), ""
		for _, advice := range report.Advice {
			got += advice.Check + " "
		}
		if got != want || !report.Healthy {
			t.Errorf("%s gets %q (healthy: %v), want %q", example, got, report.Healthy, want)
		}
	}
}

func TestAnOlderClusterIsToldOfTheDefaultAddons(t *testing.T) {
	e := healthy()
	e.State.Spec.Storage.Local = spec.Off
	got := fmt.Sprint(e.Report().Advice)
	if !strings.Contains(got, "set network.policy to on") || !strings.Contains(got, "set metrics.server to on") || strings.Contains(got, "storage.local") {
		t.Error(got)
	}
}
