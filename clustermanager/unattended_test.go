package clustermanager

import (
	"testing"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
)

func TestAListMustHaveTheOperator(t *testing.T) {
	withCluster(t, sized(1, 0, 0), func(s *sim) {
		file := sized(1, 0, 0)
		file.Access.SSH = []string{"192.0.2.0/24"}
		s.checkRefused(applying(file), "would shut you out")
		file.Access.SSH = append(file.Access.SSH, simOperator)
		s.must(applying(file)(s))
		s.checkSettled()
	})
}

func TestADaemonIsHeldToItsRules(t *testing.T) {
	file := sized(1, 0, 2)
	file.Pools[1].AutoRepair = &spec.AutoRepair{DailyLimit: 1}
	withCluster(t, file, func(s *sim) {
		s.hk.Daemon = true
		s.checkRefused(replacing("worker-01"), "still hears from it")

		destroyed("worker-01")(s)
		orders := s.ordered
		clear(s.named(full("worker-02")).peers)
		s.must(repairs(s))
		if s.ordered != orders || len(s.named(full("worker-02")).peers) != 2 {
			s.t.Errorf("mending ordered %d servers, and left the peers %v", s.ordered-orders, s.named(full("worker-02")).peers)
		}

		s.killAfter("is ordered", replacing("worker-01"))
		s.checkRefused(repairs, "in the middle of a change")
		s.must(s.run(s.hk.Change(s.t.Context(), shop, ops.Resume(*s.state().Operation), engine.Options{})))
		s.checkShape("master-01:etcd worker-02 worker-03")

		poweredOff("worker-02")(s)
		s.checkRefused(replacing("worker-02"), "dailyLimit of 1")
		s.must(s.run(s.hk.Change(s.t.Context(), shop, ops.PowerCycle(full("worker-02")), engine.Options{})))
		s.must(repairs(s))
		if repairs := s.state().Repairs; len(repairs) != 2 || repairs[1].Kind != ops.PowerCycle("").Command || s.named(full("worker-02")).boots != 1 {
			s.t.Errorf("the repairs are %v", repairs)
		}

		s.hk.Daemon = false
		s.killAfter("is ordered", adding(spec.Worker))
		s.hk.Daemon = true
		s.checkRefused(repairs, "someone's hk cluster add-worker")
	})
}
