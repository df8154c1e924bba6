package clustermanager

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/pki"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

func TestAnotherCommandSetsAnUnfinishedOneAside(t *testing.T) {
	for kind, c := range map[state.Command]struct {
		command func(*sim) error
		after   string
	}{
		ops.Reboot:              {rolling(ops.Reboot), "worker-01 has its Node written"},
		ops.Rotate("").Command:  {rotating(pki.EncryptionKey), "master-01 gets secrets in " + strings.TrimSuffix(pki.Folder, "/")},
		ops.Upgrade("").Command: {upgrading("1.35"), "master-01 applies control-plane"},
	} {
		t.Run(string(kind), func(t *testing.T) {
			withCluster(t, sized(1, 0, 1), func(s *sim) {
				s.killAfter(c.after, c.command)
				for _, other := range []func(*sim) error{scaling("worker", 1), adding(spec.Worker)} {
					s.must(other(s))
					if status, err := s.hk.Status(s.t.Context(), shop); err != nil || status.Unfinished != string(kind) {
						s.t.Fatalf("status has %q as unfinished (%v)", status.Unfinished, err)
					}
				}
				s.must(c.command(s))
				s.checkSettled()
				if boots := s.named(full("worker-01")).boots + s.named(full("master-01")).boots; kind == ops.Reboot && boots != 2 {
					s.t.Errorf("there were %d reboots", boots)
				}
			})
		})
	}
}

func TestAnUnfinishedRebootCanBeAbandoned(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.killAfter("worker-01 has its Node written", rolling(ops.Reboot))
		s.must(s.run(s.hk.Apply(s.t.Context(), shop, nil, engine.Options{Abandon: true})))
		if s.checkSettled(); s.named(full("worker-01")).boots > 0 {
			s.t.Error("the worker was rebooted")
		}
	})
}

func TestAnUnfinishedUpgradeCannotBeAbandoned(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.killAfter("master-01 applies control-plane", upgrading("1.35"))
		s.checkRefused(func(s *sim) error { return s.run(s.hk.Apply(s.t.Context(), shop, nil, engine.Options{Abandon: true})) }, "cannot be abandoned")
	})
}

func TestABackupNamesTheRotationThatIsInItsWay(t *testing.T) {
	withCluster(t, sized(1, 0, 0), func(s *sim) {
		for _, m := range s.record(rotating(pki.EncryptionKey)) {
			s.world = m.world
			s.must(m.restore(s.hk))
			if err := backingUp(s); err != nil && !strings.Contains(err.Error(), "rotate encryption-key") {
				s.t.Fatalf("after %s: %v", m.name, err)
			}
		}
	})
}

func TestNoUpgradeBeginsWhileANodeIsHalfJoined(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		moments := s.record(adding(spec.Worker))
		joined := slices.IndexFunc(moments, func(m moment) bool { return bytes.Contains(m.state, []byte(`"stage": "joined"`)) })
		s.world = moments[joined].world
		s.must(moments[joined].restore(s.hk))
		s.checkRefused(upgrading("1.35"), "shop-worker-02 is being added or removed")
	})
}

func TestTheMasterThatStaysDoesNotWaitForOneThatHasLeft(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.killAfter("master-01 wipes etcd", replacing("master-01"))
		s.must(applying(withFlag(sized(1, 0, 1), "event-ttl"))(s))
		s.checkSettled()
	})
}

func TestAnOperationThatSetOneAsideIsNotOverwrittenEither(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.killAfter("worker-01 has its Node written", rolling(ops.Reboot))
		s.killAfter("master-01 gets secrets in "+strings.TrimSuffix(pki.Folder, "/"), rotating(pki.EncryptionKey))
		s.must(scaling("worker", 1)(s))
		for _, kind := range []state.Command{ops.Rotate("").Command, ops.Reboot} {
			if o := s.state().Operation; o == nil || o.Kind != kind {
				s.t.Fatalf("%+v is unfinished, want %s", o, kind)
			}
			s.must(applying(nil)(s))
		}
		s.checkSettled()
	})
}

func TestANewKubeletNeedsADrainThoughAPatchWantsNoReboot(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.killAfter("master-01 gets the state", rolling(ops.Patch))
		outline := s.planned(edited(sized(1, 0, 2), func(c *spec.Cluster) { c.Kubernetes.Version = "1.35" })).Outline()
		s.checkSays(outline, "shop-worker-02: drain: restart its pods, elsewhere\n")
	})
}

func TestALaterRoundTakesOverNoOtherRunsOperation(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.intercept = func(m *machine, c remote.Command) error {
			if c.Script == scripts.Lease && c.Vars["seconds"] == "0" {
				s.t.Error("the lease is given back between two rounds")
			}
			if c.Script != scripts.Facts || m.Pool != "master" || s.state().Node(full("worker-01")) != nil {
				return nil
			}
			// The lease has lapsed during a slow observation, and a colleague records a deletion.
			theirs := s.state()
			theirs.Serial, theirs.Operation = theirs.Serial+1, &state.Operation{Kind: "delete"}
			s.intercept = nil
			data, err := theirs.Encode()
			m.write(cluster.SharedState, string(data), 0o600)
			m.write(serialFile, strconv.Itoa(theirs.Serial), 0o600)
			return err
		}
		s.checkFails(applying(edited(sized(1, 0, 2), func(c *spec.Cluster) { c.Pools[1].Hetzner.Type = "cx33" })), "another run has changed the cluster")
		s.checkRefused(applying(nil), "half deleted")
	})
}
