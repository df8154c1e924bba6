package clustermanager

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/pki"
)

// agreed runs a command, and checks by the machines themselves that it restarted and destroyed only what its preview named.
func (s *sim) agreed(command func(*sim) error) error {
	var shown graph.Graph
	var before world
	s.review = func(p engine.Preview) error {
		defer s.visit()()
		shown, before = p.Steps, s.clone()
		return nil
	}
	err := command(s)
	s.review = nil

	named := func(effect graph.Effect, node string) bool {
		return slices.ContainsFunc(shown, func(step *graph.Step) bool { return step.Node == node && step.Has(effect) })
	}
	everyNode := slices.ContainsFunc(shown, func(step *graph.Step) bool {
		return step.Node == "" && step.Has(graph.Restart) && (step.Action == steps.Later{} || step.Does(steps.Advance{}, steps.Restored{}))
	})
	controlPlanes := slices.ContainsFunc(shown, func(step *graph.Step) bool { return step.Action == steps.Later{Only: component.ControlPlaneName} })
	for _, was := range before.machines {
		switch is := s.named(was.Node); {
		case named(graph.Destroy, was.Node):
		case is == nil:
			s.t.Errorf("%s was destroyed unannounced", was.Node)
		case is.boots > was.boots && !named(graph.Restart, was.Node):
			s.t.Errorf("%s was rebooted unannounced", was.Node)
		case named(graph.Restart, was.Node), everyNode:
		case was.api != nil && was.units[kubeletUnit].Active && is.apiUpAt != was.apiUpAt && !controlPlanes:
			s.t.Errorf("the API server of %s was restarted unannounced", was.Node)
		case before.inits > 0 && was.units[etcdUnit].Active && (is.etcdUpAt != was.etcdUpAt || !is.units[etcdUnit].Active):
			s.t.Errorf("etcd on %s was restarted or stopped unannounced", was.Node)
		case was.joined() && is.kubelet != was.kubelet:
			s.t.Errorf("the kubelet of %s was replaced unannounced", was.Node)
		}
	}
	return err
}

func TestNoOperationDoesHarmThatItsPreviewDidNotName(t *testing.T) {
	for _, op := range slices.Concat(operations(), recoveries(), surroundings(), errands()) {
		t.Run(op.name, func(t *testing.T) {
			t.Parallel()
			simulate(t, newHome(t), created(t, op.from), func(s *sim) {
				if op.before != nil {
					op.before(s)
				}
				s.must(s.agreed(op.command))
			})
		})
	}
}

// TestASecondCommandMayComeAtAnyMoment kills each operation at seeded moments, and runs another
// command there. That may be refused, but the model's rules must hold, each run must keep to its
// preview, and the cluster must then settle. With HK_SIM_EVERY_WAY set, it takes every moment.
func TestASecondCommandMayComeAtAnyMoment(t *testing.T) {
	seconds := map[string]func(*sim) error{
		"add-worker": adding(spec.Worker), "remove-node": removing("worker-01", ""), "replace-node": replacing("master-01"),
		"reboot": rolling(ops.Reboot), "upgrade": upgrading("1.35"), "rotate": rotating(pki.EncryptionKey), "delete": deleting,
	}
	names := slices.Sorted(maps.Keys(seconds))
	for seed, op := range operations() {
		t.Run(op.name, func(t *testing.T) {
			t.Parallel()
			home, random := newHome(t), rand.New(rand.NewPCG(uint64(seed), 1))
			var moments []moment
			simulate(t, home, created(t, op.from), func(s *sim) {
				if op.before != nil {
					op.before(s)
				}
				moments = slices.DeleteFunc(s.record(op.command), func(m moment) bool { return !m.unfinished })
			})
			if random.Shuffle(len(moments), func(i, j int) { moments[i], moments[j] = moments[j], moments[i] }); !everyWay() {
				moments = moments[:min(len(moments), 2)]
			}
			for _, killed := range moments {
				second := names[random.IntN(len(names))]
				t.Run(fmt.Sprint(killed.name, ", then ", second), func(t *testing.T) {
					simulate(t, home, killed, func(s *sim) {
						time.Sleep(cluster.LeaseTerm / 2)
						err := s.agreed(seconds[second])
						s.journal = append(s.journal, fmt.Sprintf("%s has ended: %v", second, err))
						if second == "delete" || op.want == "" {
							if second != "delete" {
								err = s.agreed(deleting)
							}
							s.must(err)
							operation{}.check(s)
							return
						}
						// Each apply finishes one operation, and the second may have set the first aside.
						for range 3 {
							s.must(s.agreed(applying(nil)))
						}
						s.checkSettled()
					})
				})
			}
		})
	}
}
