package clustermanager

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// Unlike a kill, Ctrl-C lets hk go on: it must use that only to tidy up.
func TestCtrlCInEveryPhase(t *testing.T) {
	file := edited(sized(1, 0, 1), withAddons)
	for _, after := range []string{
		"cloud makes the firewall", "shop-master-01 is ordered", "shop-master-01 installs packages", "shop-worker-01 changes its peers", "shop-master-01 applies etcd",
		"shop-master-01 applies control-plane", "shop-worker-01 applies balancer", "shop-worker-01 joins", "shop-master-01 begins to install db",
	} {
		t.Run(after, func(t *testing.T) {
			withCluster(t, nil, func(s *sim) {
				ctx, interrupt := context.WithCancel(s.t.Context())
				defer interrupt()
				var interrupted time.Time
				s.watch = func() {
					if len(s.journal) > 0 && s.journal[len(s.journal)-1] == after && interrupted.IsZero() {
						interrupted = time.Now()
						interrupt()
					}
				}
				s.intercept = func(m *machine, c remote.Command) error {
					// A script reaches the model a moment after it was sent.
					if ctx.Err() != nil && time.Since(interrupted) > longestWork && c.Script != scripts.ShareState && c.Script != scripts.Lease {
						s.t.Errorf("after the interruption, %s was sent:\n%.200s", m.Node, c.Script)
					}
					return nil
				}
				change, err := s.hk.Create(ctx, *file, engine.Options{})
				s.must(err)
				err = change.Run(ctx, events.NewService())
				change.Close()
				if failure, ran := errors.AsType[*engine.RunError](err); !ran || !failure.Interrupted || len(failure.Problems) > 0 {
					s.t.Fatalf("got %v, want only an interruption", err)
				}
				// The model's scripts and boots do not heed a context.
				if waited := time.Since(interrupted); waited > bootTime {
					s.t.Errorf("on the simulator's clock, it ended after %s", waited)
				}

				s.intercept = nil
				s.must(creating(file)(s))
				if s.checkSettled(); s.ordered != 2 {
					s.t.Errorf("%d servers were ordered", s.ordered)
				}
			})
		})
	}
}

func TestAMasterThatStopsAnsweringIsNamed(t *testing.T) {
	withCluster(t, nil, func(s *sim) {
		s.watch = func() {
			if m := s.named(full("master-01")); m != nil && m.mesh.IsValid() {
				m.Running = false
			}
		}
		s.checkFails(creating(sized(1, 0, 0)), "connection timed out")
	})
}
