package clustermanager

import (
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
)

func TestAColleagueSeesThatTheClusterIsBeingDeleted(t *testing.T) {
	withCluster(t, sized(3, 0, 1), func(s *sim) {
		theirs := s.operator(colleague, newHome(s.t))
		_, err := theirs.Connect(s.t.Context(), shop, ops.Way{})
		s.must(err)
		s.killAfter("is deleted", deleting)
		time.Sleep(2 * cluster.LeaseTerm)
		s.hk = theirs
		s.checkRefused(applying(nil), "half deleted")
	})
}

func TestDeleteHeedsProtectionThatWasSetWhileItAsked(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		deletion, err := s.hk.Delete(s.t.Context(), shop, engine.Options{})
		s.must(err)
		s.hk = s.operator(colleague, newHome(s.t))
		s.must(applying(edited(sized(1, 0, 1), func(c *spec.Cluster) { c.DeletionProtection = true }))(s))
		s.checkRefused(func(s *sim) error { return s.run(deletion, nil) }, "while this one was being planned")
	})
}

func TestDeleteGoesByLabelsWithoutAStateOrAMaster(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.doomed = true
		destroyed("master-01")(s)
		s.hk = s.operator(colleague, newHome(s.t))
		s.checkRefused(deleting, "--force")
		s.must(s.run(s.hk.Delete(s.t.Context(), shop, engine.Options{Force: true})))
		operation{}.check(s)
	})
}

func TestDeleteGivesUpNoProjectWhoseServersAnswer(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.prepared = "another project's"
		for _, m := range s.machines {
			m.label = ""
		}
		s.checkRefused(func(s *sim) error { return s.run(s.hk.Delete(s.t.Context(), shop, engine.Options{Force: true})) }, "shop-master-01 still answers")
	})
}

func TestADryRunOfDeleteTakesNoLockAndCannotRun(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		dry, err := s.hk.Delete(s.t.Context(), shop, engine.Options{DryRun: true})
		s.must(err)
		s.must(applying(nil)(s))
		if err := s.run(dry, nil); err == nil || len(s.state().Nodes) != 2 {
			s.t.Fatalf("a dry run was run: %v", err)
		}
	})
}
