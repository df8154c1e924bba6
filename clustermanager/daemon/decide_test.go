package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hk/hk/clustermanager/autoscale"
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/inspect"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
)

// scene is a cluster of the masters m1 to m3, the etcd node e1 and the workers w1 to w6, with a daemon's memory of it.
type scene struct {
	observation
	memory
	t *testing.T
}

func newScene(t *testing.T) *scene {
	s := &scene{t: t}
	s.Time = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	s.State = &state.State{Phase: state.Established}
	s.Seen = cluster.Observation{Facts: map[string]*node.Facts{}, Silent: map[string]error{}, Gone: map[string]bool{}, Off: map[string]bool{}, Nodes: map[string]kube.Node{}}
	s.Status = inspect.Status{Healthy: true, CertificatesExpire: s.Time.AddDate(1, 0, 0)}
	for role, count := range map[spec.Role]int{spec.Master: 3, spec.Etcd: 1, spec.Worker: 6} {
		s.State.Spec.Pools = append(s.State.Spec.Pools, spec.Pool{Name: string(role), AutoRepair: &spec.AutoRepair{}})
		for i := range count {
			name := fmt.Sprint(string(role[0]), i+1)
			n := state.Node{Name: name, Pool: string(role), Roles: []spec.Role{role}, Stage: state.Ready, Server: &state.Server{}, MeshKey: name}
			if role == spec.Etcd {
				n.Etcd = state.Voter
			}
			s.State.Nodes = append(s.State.Nodes, n)
			s.Seen.Nodes[name] = kube.Node{Object: &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}}
			s.Seen.Facts[name] = &node.Facts{
				Mesh: &node.Mesh{}, Is: map[node.Trait]bool{node.APIReady: true, node.EtcdHealthy: true}, Units: map[string]node.Unit{"kubelet.service": {Active: true}},
			}
		}
	}
	return s
}

// hide has nodes stop answering hk, and kill has the cluster miss them too.
func (s *scene) hide(names ...string) {
	for _, name := range names {
		delete(s.Seen.Facts, name)
		s.Seen.Silent[name] = errors.New("timeout")
	}
}

func (s *scene) kill(names ...string) {
	s.hide(names...)
	for _, name := range names {
		delete(s.Seen.Nodes, name)
		for _, facts := range s.Seen.Facts {
			facts.Mesh.Stale = append(facts.Mesh.Stale, name)
		}
	}
}

// after lets time pass, and checks the tasks and that a notice has the words.
func (s *scene) after(minutes int, tasks, notice string) {
	s.t.Helper()
	s.Time = s.Time.Add(time.Duration(minutes) * time.Minute)
	f := s.decide(s.observation)
	var got []string
	for _, t := range f.tasks {
		got = append(got, strings.TrimSpace(string(t.request.Command)+" "+cmp.Or(t.request.Words, t.of)))
	}
	notices := strings.Join(slices.Collect(maps.Values(f.notices)), "\n")
	if strings.Join(got, ", ") != tasks || !strings.Contains(notices, notice) {
		s.t.Fatalf("got the tasks %q and the notices %q, want %q and %q", got, notices, tasks, notice)
	}
}

func (s *scene) did(kind state.Command, name string) {
	s.State.Repairs = append(s.State.Repairs, state.Repair{Kind: kind, Node: name, Pool: s.State.Node(name).Pool, Time: s.Time})
}

func TestADeadNodeIsRebootedAndThenReplaced(t *testing.T) {
	for _, name := range []string{"w1", "m1", "e1"} {
		s := newScene(t)
		s.kill(name)
		s.after(0, "", "")
		s.after(9, "", "")
		s.after(1, "power-cycle "+name, "")
		s.did(ops.PowerCycle("").Command, name)
		s.after(9, "", "")
		s.after(1, "replace-node "+name, "")
	}
}

func TestWhatIsLeftAlone(t *testing.T) {
	for name, c := range map[string]struct {
		happen func(*scene)
		notice string
	}{
		"a worker that only hk misses":     {func(s *scene) { s.hide("w1") }, ""},
		"an etcd node that only hk misses": {func(s *scene) { s.hide("e1") }, ""},
		"many at once":                     {func(s *scene) { s.kill("w1", "w2", "w3") }, "3 of 10 nodes"},
		"no majority of the masters":       {func(s *scene) { s.kill("m1", "m2") }, "only 1 of 3 masters"},
		"no API":                           {func(s *scene) { s.kill("w1"); s.Seen.Nodes, s.Seen.Gone["w1"] = nil, true }, "no API server"},
		"a second sick member": {func(s *scene) {
			s.kill("m1")
			s.Seen.Gone["m1"], s.Seen.Facts["e1"].Is[node.EtcdHealthy] = true, false
		}, "quorum"},
		"a pool that did not opt in": {func(s *scene) {
			s.kill("w1")
			s.State.Spec.Pools = nil
		}, "no autoRepair"},
		"a person's change": {func(s *scene) {
			s.kill("w1")
			s.safe, s.State.Operation = []string{"peers"}, &state.Operation{Kind: ops.Upgrade("").Command}
		}, "hk cluster upgrade"},
		"a restart":                    {func(s *scene) { s.unsafe = []string{"w1: kubelet"} }, "left for hk cluster apply: w1: kubelet"},
		"a file, while a node is down": {func(s *scene) { s.file, s.Status.Healthy = "digest", false }, "waits until"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.happen(s)
			s.after(0, "", c.notice)
			s.after(60, "", c.notice)
		})
	}
}

func TestDoubtStartsTheGracePeriodAgain(t *testing.T) {
	s := newScene(t)
	s.kill("w1")
	s.after(0, "", "")
	silent, facts := maps.Clone(s.Seen.Silent), maps.Clone(s.Seen.Facts)
	s.hide("m1", "m2", "m3")
	s.after(9, "", "does nothing")
	s.Seen.Silent, s.Seen.Facts = silent, facts
	s.after(9, "", "")
	s.after(10, "power-cycle w1", "")
}

func TestTheLimitIsForADayAndAPool(t *testing.T) {
	s := newScene(t)
	s.did(ops.ReplaceNode("").Command, "w5")
	s.did(ops.ReplaceNode("").Command, "w6")
	s.kill("w1", "m1")
	s.Seen.Gone["w1"], s.Seen.Gone["m1"] = true, true
	s.after(1, "", "dailyLimit of 2")
	s.after(10, "replace-node m1", "dailyLimit of 2")
	s.after(24*60, "replace-node m1, replace-node w1", "")
}

func TestOtherTasks(t *testing.T) {
	s := newScene(t)
	s.after(0, "", "")
	s.safe, s.file = []string{"peers"}, "digest"
	s.after(340*24*60, "mend peers, certs renew 2027-01-01, apply digest", "")
	s.State.Operation = &state.Operation{Kind: ops.ReplaceNode("").Command, Request: "w1", Unattended: true}
	s.after(0, "replace-node w1", "")
	s.State.Operation.Kind = ops.Apply(nil).Command
	s.after(0, "apply digest", "")
}

func TestGrowthComesFirst(t *testing.T) {
	tasks := func(s *scene) (kinds []string) {
		for _, t := range s.decide(s.observation).tasks {
			kinds = append(kinds, string(t.request.Command))
		}
		return kinds
	}
	for name, c := range map[string]struct {
		happen func(*scene)
		want   string
	}{
		"before a repair": {func(s *scene) { s.safe = []string{"peers"} }, "[autoscale mend]"},
		"in an outage":    {func(s *scene) { s.kill("w1", "w2", "w3") }, "[autoscale]"},
		"within the daemon's own": {func(s *scene) {
			s.State.Operation = &state.Operation{Kind: ops.ReplaceNode("").Command, Unattended: true}
		}, "[replace-node replace-node]"},
		"past a person's reboot":   {func(s *scene) { s.State.Operation = &state.Operation{Kind: ops.Reboot, Pending: []string{"w1"}} }, "[autoscale]"},
		"not past their new nodes": {func(s *scene) { s.State.Operation = &state.Operation{Kind: "add-worker"} }, "[]"},
		"a removal comes last":     {func(s *scene) { s.safe, s.scaling.Actions[0].Reason = []string{"peers"}, autoscale.Unneeded }, "[mend autoscale]"},
		"and not in an outage":     {func(s *scene) { s.kill("w1", "w2", "w3"); s.scaling.Actions[0].Reason = autoscale.Unneeded }, "[]"},
	} {
		s := newScene(t)
		s.scaling.Actions = []autoscale.Action{{Reason: autoscale.PendingPods}}
		if c.happen(s); fmt.Sprint(tasks(s)) != c.want {
			t.Errorf("%s: got %v, want %s", name, tasks(s), c.want)
		}
	}
}

func TestInterruptedServersAreReplacedAtOnce(t *testing.T) {
	s := newScene(t)
	s.State.Spec.Pools = nil
	for _, name := range []string{"w1", "w2", "w3"} {
		s.kill(name)
		s.Seen.Gone[name], s.State.Node(name).Server.Interruptible = true, true
	}
	s.after(0, "replace-node w1, replace-node w2, replace-node w3", "")
}
