package clustermanager

import (
	"slices"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/access"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

func TestApplyReplacesADeletedFirstMaster(t *testing.T) {
	withCluster(t, sized(3, 0, 1), func(s *sim) {
		destroyed("master-01")(s)
		s.must(s.run(s.hk.Apply(s.t.Context(), shop, nil, engine.Options{})))
		s.checkShape("master-02:etcd master-03:etcd master-04:etcd worker-01")
		s.checkSettled()
		if s.named(full("master-04")).read(kubeadmPKI+"ca.crt") != s.founder.read(kubeadmPKI+"ca.crt") || s.secrets[plainSecret].value != firstPassword {
			s.t.Error("the newcomer has another CA, or the cluster other data")
		}
	})
}

func TestTheOnlyMasterIsNotMadeAnew(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		destroyed("master-01")(s)
		s.checkRefused(applying(nil), "backup restore")
		s.checkRefused(replacing("master-01"), "backup restore")
		s.checkRefused(creating(sized(1, 0, 1)), "exists already")
	})
}

func TestABlankHostPutFirstOnlyJoins(t *testing.T) {
	simulate(t, newHome(t), moment{}, func(s *sim) {
		var hosts []spec.Host
		for _, name := range []string{"blank", "a", "b", "c"} {
			hosts = append(hosts, spec.Host{Name: name, Address: s.addHost(name)})
		}
		fileOf := func(hosts []spec.Host) *spec.Cluster {
			file := sized(0, 0, 0)
			file.Pools = []spec.Pool{{Name: "rack", Roles: []spec.Role{spec.Master}, Hosts: slices.Clone(hosts)}}
			return file
		}
		s.must(creating(fileOf(hosts[1:]))(s))
		s.must(applying(fileOf(hosts))(s))
		s.checkShape("a:etcd b:etcd blank c:etcd")
		s.checkSettled()

		s.must(s.run(s.hk.Change(s.t.Context(), shop, ops.RemoveNode("a", ""), engine.Options{})))
		s.checkShape("b:etcd blank:etcd c:etcd")
		s.checkSettled()
		s.must(deleting(s))
		s.checkShape("")
	})
}

func TestAFailedProbeIsUnknown(t *testing.T) {
	for name, masters := range map[string]int{"the only master": 1, "the first of three": 3} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, sized(masters, 0, 1), func(s *sim) {
				s.intercept = func(m *machine, c remote.Command) error {
					if m.Node == full("master-01") && c.Script == scripts.Facts {
						return errNoAnswer
					}
					return nil
				}
				if err := applying(nil)(s); err != nil && !Refused(err) || len(s.journal) > 0 {
					s.t.Errorf("got %v after %v, want nothing done", err, s.journal)
				}
				s.intercept = nil
				s.checkSettled()
			})
		})
	}
}

// The first master works, hk has not recorded that, and now it cannot see it.
func TestAFailedProbeBringsNoSecondInit(t *testing.T) {
	simulate(t, newHome(t), moment{}, func(s *sim) {
		create := creating(sized(3, 0, 0))
		s.killAfter("master-01 applies control-plane", create)
		failed := false
		s.intercept = func(m *machine, c remote.Command) error {
			if m.Node == full("master-01") && c.Script == scripts.Facts && !failed {
				failed = true
				return errNoAnswer
			}
			return nil
		}
		s.must(create(s))
		s.checkSettled()
	})
}

func TestCommandsWorkWithoutTheFirstMaster(t *testing.T) {
	withCluster(t, sized(3, 0, 1), func(s *sim) {
		poweredOff("master-01")(s)
		status, err := s.hk.Status(s.t.Context(), shop)
		s.must(err)
		if status.Healthy || status.Nodes[0].Ready || !status.Nodes[1].Ready || !status.Nodes[3].Ready {
			s.t.Errorf("status is %+v, want only the first master down", status)
		}
		if master, _, err := s.hk.MasterAddress(s.t.Context(), shop); master != full("master-02") {
			s.t.Errorf("the way in is %q (%v), want the second master", master, err)
		}
		access, err := s.hk.Kubeconfig(s.t.Context(), shop, access.Identity{Lifetime: day})
		if s.must(err); access.Servers[0].Name != full("master-02") {
			s.t.Errorf("the kubeconfig has %v, want the second master first", access.Servers)
		}
		if backedUp(s); len(s.backups()) != 1 {
			s.t.Error("there is no backup")
		}
		s.must(adding(spec.Worker)(s))
		s.must(removing("worker-01", "")(s))

		s.named(full("master-01")).Running = true
		time.Sleep(bootTime)
		s.must(applying(nil)(s))
		s.checkShape("master-01:etcd master-02:etcd master-03:etcd worker-02")
		s.checkSettled()
	})
}
