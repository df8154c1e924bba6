package clustermanager

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/wireguard"
)

// checkRules tests what must hold at every moment.
func (s *sim) checkRules() {
	if s.inits > 1 {
		s.t.Error("kubeadm init ran a second time")
	}
	if s.doomed || s.t.Failed() {
		return
	}
	s.checkAuthority()
	s.checkEncryption()
	if !s.outage {
		s.checkTrust()
	}
	// Before kubeadm init, etcd is empty and has no client. A lone member or
	// master has nobody to stand in while it restarts.
	quorate := s.find(s.etcdServes) != nil
	if s.inits > 0 && !s.outage && !quorate && len(s.voters()) != 1 {
		s.t.Error("etcd lost its quorum")
	}
	s.quorate = s.quorate || quorate
	masters := slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return m.api == nil })
	for _, m := range s.machines {
		if !m.up() || !m.joined() {
			continue
		}
		// One that was removed while it did not answer keeps its kubelet until its server goes.
		if s.published != "" && s.nodes[m.Node] != nil && !s.outage && len(masters) > 1 && quorate && s.balance(m) == nil {
			s.t.Errorf("%s reaches no API server", m.Node)
		}
		for _, master := range masters {
			if m.kubelet != master.api.version && version.MustParse(m.kubelet).GreaterThan(version.MustParse(master.api.version)) {
				s.t.Errorf("the kubelet of %s is newer than the API server of %s", m.Node, master.Node)
			}
		}
	}
}

// checkGivenUp tests a machine that is about to go.
func (s *sim) checkGivenUp(m *machine) {
	s.checkUnpublished(m)
	if !s.doomed && (s.memberAt(m.mesh) != nil || s.nodes[m.Node] != nil) {
		s.t.Errorf("%s goes before it has left etcd and Kubernetes", m.Node)
	}
	if !s.doomed && m.up() && s.natGateway.IsValid() && s.natGateway == m.Private.Addr() {
		s.t.Errorf("%s goes while it is the NAT gateway", m.Node)
	}
}

// checkDrained tests a node whose pods are about to stop.
func (s *sim) checkDrained(m *machine) {
	if object := s.nodes[m.Node]; m.joined() && len(s.nodes) > 1 && object != nil && !object.Spec.Unschedulable {
		s.t.Errorf("%s was not drained first", m.Node)
	}
}

// checkSettled tests what must hold when all is done: hk has nothing more to
// do, and the world has the state's nodes and no trace of any other.
func (s *sim) checkSettled() {
	s.t.Helper()
	s.outage = false
	s.checkRules()
	change, err := s.hk.Apply(s.t.Context(), shop, nil, engine.Options{DryRun: true})
	s.must(err)
	defer change.Close()
	preview := change.Preview(s.t.Context())
	for _, step := range preview.Steps {
		s.t.Errorf("the plan still has %s: %s %v", step.Node, step.Name, step.Changes)
	}
	saved := s.state()
	if saved.Operation != nil || saved.Upgrade != nil || saved.Rotation != nil || saved.Restore != nil || saved.Phase != state.Established {
		s.t.Errorf("the state is %s, with %+v, %+v, %+v and %+v", saved.Phase, saved.Operation, saved.Upgrade, saved.Rotation, saved.Restore)
	}
	if len(saved.Providers) > 0 && s.established != saved.ID {
		s.t.Error("the cloud does not have the cluster as established")
	}
	for _, m := range s.machines {
		if saved.Node(m.Node) == nil && !m.abandoned && (m.label == saved.ID || m.read(ownerFile) != "") {
			s.t.Errorf("the machine %s was leaked", m.Node)
		}
	}

	s.checkNetwork(saved)
	if len(s.releases) != len(saved.Addons()) || len(saved.Releases) != len(s.releases) {
		s.t.Errorf("Helm has %v and the state %v, for the addons %v", s.releases, saved.Releases, saved.Addons().Names())
	}

	var members []netip.Addr
	for _, m := range s.members {
		members = append(members, m.address)
	}
	voters := allocations(saved.Where(state.Node.HasEtcd))
	s.checkSame("etcd's members", members, voters)
	s.checkSame("the etcd endpoints in kubeadm-config", addresses(s.published, "2379"), voters)
	if len(s.nodes) != len(saved.Where(func(n state.Node) bool { return n.HasKubelet() && !n.Spare })) {
		s.t.Errorf("Kubernetes has the Nodes %v", slices.Sorted(maps.Keys(s.nodes)))
	}
	for _, n := range saved.Nodes {
		if trouble := change.Seen.Trouble(n); trouble != nil {
			s.t.Fatalf("%s: %v", n.Name, trouble)
		}
		s.checkNode(saved, n)
	}
}

func (s *sim) checkNode(saved *state.State, n state.Node) {
	m := s.named(n.Name)
	if n.Spare && (m.joined() || m.Running == n.Stopped || m.version("kubelet") != saved.Versions.Kubernetes || len(m.images) == 0) {
		s.t.Errorf("the spare %s has joined, has the wrong power or kubelet (%s), or lacks images", n.Name, m.version("kubelet"))
	}
	if n.Stopped {
		return
	}
	if len(m.peers) != len(saved.Nodes)-1+len(saved.OperatorPeers)*wireguard.OperatorKeys {
		s.t.Errorf("%s has %d peers among %d nodes", n.Name, len(m.peers), len(saved.Nodes))
	}
	if n.HasEtcd() != s.etcdServes(m) || n.HasEtcd() != (m.etcdID != 0) || n.HasEtcd() && m.etcd != saved.Versions.Etcd {
		s.t.Errorf("%s is %q to etcd, and has the data of member %d, version %q", n.Name, n.Etcd, m.etcdID, m.etcd)
	}
	if n.HasKubelet() {
		s.checkSame("the balancer of "+n.Name, m.backends(), allocations(saved.Where(state.Node.IsMaster)))
		if !n.Spare && (m.kubelet != saved.Versions.Kubernetes || s.nodes[n.Name].Spec.Unschedulable) {
			s.t.Errorf("%s is cordoned, or has the wrong kubelet (%s)", n.Name, m.kubelet)
		}
	}
	if n.IsMaster() {
		if data, _ := saved.Encode(); m.read(cluster.SharedState) != string(data) {
			s.t.Errorf("%s has another state than the operator", n.Name)
		}
	}
}

func allocations(nodes []state.Node) (list []netip.Addr) {
	for _, n := range nodes {
		list = append(list, n.Allocation.Address)
	}
	return list
}

func (s *sim) checkSame(what string, got, want []netip.Addr) {
	slices.SortFunc(got, netip.Addr.Compare)
	if slices.SortFunc(want, netip.Addr.Compare); !slices.Equal(got, want) {
		s.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// shape describes the machines, as "master-01:etcd worker-01". Those of another
// type than the default have that too.
func (w *world) shape() string {
	var words []string
	for _, m := range w.machines {
		if m.label == "" && m.read(ownerFile) == "" {
			continue
		}
		word := strings.TrimPrefix(m.Node, shop+"-")
		if m.etcdID != 0 {
			word += ":etcd"
		}
		if m.etcdID == 0 && !m.joined() && m.version("kubelet") != "" && !m.abandoned {
			word += ":spare"
		}
		if m.Type != "" && m.Type != "cx23" {
			word = fmt.Sprintf("%s(%s)", word, m.Type)
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}
