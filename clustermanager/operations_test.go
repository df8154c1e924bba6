package clustermanager

import (
	"errors"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// operation is a command, and what it must lead to however it is interrupted.
type operation struct {
	name string
	// from is the cluster that it begins with, if any, and before what befalls that.
	from    *spec.Cluster
	before  func(*sim)
	command func(*sim) error
	// want is the world's shape afterwards, and each what holds for every machine.
	want string
	each func(*sim, *machine) bool
	// finish, if set, is the only way in which it is taken further.
	finish func(*sim) error
}

func operations() []operation {
	const (
		three    = "master-01:etcd master-02:etcd master-03:etcd"
		isolated = "etcd-01:etcd etcd-02:etcd etcd-03:etcd"
		renewed  = "master-02:etcd master-03:etcd master-04:etcd"
	)
	bigger := sized(1, 0, 1)
	bigger.Pools[0].Hetzner.Type, bigger.Pools[1].Hetzner.Type = "cx33", "cx33"
	old := sized(3, 0, 1)
	old.Kubernetes.Version, old.Components.Etcd = "1.33.4", "3.5.26"
	closed := sized(1, 0, 1)
	closed.Access.Mode = spec.Mesh
	shut := func(s *sim, m *machine) bool { return s.closed && !m.Open }

	return []operation{
		{name: "create closed", command: creating(closed), want: "master-01:etcd worker-01", each: shut},
		{name: "close", from: sized(1, 0, 1), command: applying(closed), want: "master-01:etcd worker-01", each: shut},
		{name: "add-worker closed", from: closed, command: adding(spec.Worker), want: "master-01:etcd worker-01 worker-02", each: shut},
		{name: "open", from: closed, command: applying(sized(1, 0, 1)), want: "master-01:etcd worker-01",
			each: func(s *sim, _ *machine) bool { return !s.closed }},

		{name: "create stacked", command: creating(sized(3, 0, 1)), want: three + " worker-01"},
		{name: "create isolated", command: creating(sized(1, 1, 0)), want: "etcd-01:etcd master-01"},
		{name: "add-worker", from: sized(1, 0, 1), command: adding(spec.Worker), want: "master-01:etcd worker-01 worker-02"},
		{name: "add-master", from: sized(1, 0, 1), command: adding(spec.Master), want: three + " worker-01"},
		{name: "scale 3 to 1", from: sized(3, 0, 1), command: scaling("master", 1), want: "master-01:etcd worker-01"},
		{name: "scale 3 to 1 with one dead", from: sized(3, 0, 0), before: poweredOff("master-01"), command: scaling("master", 1), want: "master-02:etcd"},
		{name: "scale workers", from: sized(1, 0, 2), command: scaling("worker", 0), want: "master-01:etcd"},

		{name: "remove worker", from: sized(1, 0, 2), command: removing("worker-01", ""), want: "master-01:etcd worker-02"},
		{name: "remove dead worker", from: sized(1, 0, 2), before: poweredOff("worker-01"), command: removing("worker-01", ""), want: "master-01:etcd worker-02"},
		{name: "remove master", from: sized(4, 0, 0), command: removing("master-01", ""), want: renewed},
		{name: "remove master with an heir", from: sized(3, 0, 1), command: removing("master-01", "worker-01"), want: "master-02:etcd master-03:etcd worker-01:etcd"},
		{name: "remove dead master", from: sized(4, 0, 0), before: destroyed("master-01"), command: removing("master-01", ""), want: renewed},
		{name: "remove dead master of 3", from: sized(3, 0, 0), before: poweredOff("master-01"), command: removing("master-01", ""), want: "master-02:etcd master-03"},

		{name: "replace only master", from: sized(1, 0, 1), command: replacing("master-01"), want: "master-02:etcd worker-01"},
		{name: "replace master", from: sized(3, 0, 0), command: replacing("master-01"), want: renewed},
		{name: "replace dead master", from: sized(3, 0, 0), before: destroyed("master-01"), command: replacing("master-01"), want: renewed},
		{name: "replace etcd", from: sized(1, 3, 0), command: replacing("etcd-01"), want: "etcd-02:etcd etcd-03:etcd etcd-04:etcd master-01"},
		{name: "replace dead etcd", from: sized(1, 3, 0), before: poweredOff("etcd-01"), command: replacing("etcd-01"), want: "etcd-02:etcd etcd-03:etcd etcd-04:etcd master-01"},
		{name: "replace worker", from: sized(1, 0, 1), command: replacing("worker-01"), want: "master-01:etcd worker-02"},
		{name: "replace dead worker", from: sized(1, 0, 1), before: destroyed("worker-01"), command: replacing("worker-01"), want: "master-01:etcd worker-02"},

		{name: "create with DNS", command: creating(withDNS(sized(1, 0, 1))), want: "master-01:etcd worker-01", each: namesFollow},
		{name: "replace a master in DNS", from: withDNS(sized(1, 0, 1)), command: replacing("master-01"), want: "master-02:etcd worker-01", each: namesFollow},

		{name: "stacked to isolated", from: sized(3, 0, 0), command: applying(sized(3, 3, 0)), want: isolated + " master-01 master-02 master-03"},
		{name: "isolated to stacked", from: sized(3, 3, 0), command: applying(sized(3, 0, 0)), want: three},
		{name: "server type", from: sized(1, 0, 1), command: applying(bigger), want: "master-02:etcd(cx33) worker-02(cx33)"},
		{name: "API flag", from: sized(3, 0, 0), command: applying(withFlag(sized(3, 0, 0), "event-ttl")), want: three,
			each: func(_ *sim, m *machine) bool { return strings.Contains(m.api.config, "event-ttl") }},
		{name: "upgrade", from: old, before: unpinned, command: upgrading("1.34.3"), want: three + " worker-01", each: upgraded},
		{name: "upgrade over two minors", from: sized(1, 0, 1), command: upgrading("1.36"), want: "master-01:etcd worker-01",
			each: func(_ *sim, m *machine) bool { return m.kubelet == newestPatch("1.36") }},

		{name: "patch", from: sized(3, 0, 1), command: rolling(ops.Patch), want: three + " worker-01",
			each: func(_ *sim, m *machine) bool { return m.patches > 0 && m.boots == 1 }},
		{name: "reboot", from: sized(2, 3, 0), command: rolling(ops.Reboot), want: isolated + " master-01 master-02",
			each: func(_ *sim, m *machine) bool { return m.boots > 0 }},
		{name: "restart", from: sized(3, 0, 1), command: rolling(ops.Restart), want: three + " worker-01",
			each: func(_ *sim, m *machine) bool { return m.restarts > 0 }},
		{name: "delete", from: sized(3, 0, 1), command: deleting},
	}
}

// unpinned lets an upgrade take etcd to the version of hk's table.
func unpinned(s *sim) {
	file := s.state().Spec
	file.Components.Etcd = ""
	s.must(applying(&file)(s))
}

func upgraded(s *sim, m *machine) bool {
	// The backup must be from before anything changed.
	saved := slices.ContainsFunc(s.backups(), func(b *backup.Backup) bool { return b.Etcd == "3.5.26" && b.Kubernetes == "1.33.4" })
	return saved && m.kubelet == "1.34.3" && (m.api == nil || m.api.version == "1.34.3" && strings.HasPrefix(m.etcd, "3.6."))
}

func (s *sim) checkDeleted() {
	s.t.Helper()
	s.checkShape("")
	if _, err := s.hk.Store.Load(shop); !errors.Is(err, state.ErrNoCluster) || s.prepared+s.preparedElsewhere != "" || len(s.balancers) > 0 {
		s.t.Errorf("the cluster's state (%v), firewalls (%q, %q) or load balancers (%v) are left", err, s.prepared, s.preparedElsewhere, s.balancers)
	}
}

func (op operation) check(s *sim) {
	s.t.Helper()
	if op.want == "" {
		s.checkDeleted()
		return
	}
	s.checkShape(op.want)
	s.checkSettled()
	for _, m := range s.machines {
		if op.each != nil && !op.each(s, m) {
			s.t.Errorf("the operation has not had its effect on %s", m.Node)
		}
	}
}
