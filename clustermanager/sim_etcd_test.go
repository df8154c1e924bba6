package clustermanager

import (
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	etcdUnit   = "etcd.service"
	etcdFolder = "/etc/hk/etcd/"
	memberCert = etcdFolder + "member.crt"
	etcdStart  = 3 * time.Second
)

// member is one of etcd's. Its name is empty until it has started.
type member struct {
	id      uint64
	address netip.Addr
	name    string
	learner bool
}

func (w *world) member(match func(member) bool) *member {
	if i := slices.IndexFunc(w.members, match); i >= 0 {
		return &w.members[i]
	}
	return nil
}

func (w *world) memberByID(id uint64) *member {
	return w.member(func(m member) bool { return m.id == id })
}

func (w *world) memberAt(address netip.Addr) *member {
	return w.member(func(m member) bool { return m.address == address })
}

func (w *world) voters() []member {
	return slices.DeleteFunc(slices.Clone(w.members), func(m member) bool { return m.learner })
}

// etcdRuns is false for a member that was removed, since that one exits.
func (w *world) etcdRuns(m *machine) bool {
	return m.up() && m.units[etcdUnit].Active && reached(m.etcdUpAt) && w.memberByID(m.etcdID) != nil
}

// heard counts the voters that the machine is connected to.
func (w *world) heard(m *machine, voters []member) int {
	count := 0
	for _, voter := range voters {
		if other := w.onMesh(voter.address); w.etcdRuns(other) && m.reaches(other) && (m == other || m.current(memberCert) && other.current(memberCert)) {
			count++
		}
	}
	return count
}

// etcdHealthy is the member's /health, which a learner passes too.
func (w *world) etcdHealthy(m *machine) bool {
	voters := w.voters()
	return w.etcdRuns(m) && 2*w.heard(m, voters) > len(voters)
}

// etcdServes reports whether the member answers clients.
func (w *world) etcdServes(m *machine) bool {
	return w.etcdHealthy(m) && m.current(memberCert) && !w.memberByID(m.etcdID).learner
}

// addresses returns those that stand before a port in a configuration.
func addresses(text, port string) []netip.Addr {
	var found []netip.Addr
	for _, match := range endpointPattern.FindAllStringSubmatch(text, -1) {
		if address := netip.MustParseAddr(match[1]); match[2] == port && !slices.Contains(found, address) {
			found = append(found, address)
		}
	}
	return found
}

var endpointPattern = regexp.MustCompile(`(\d+\.\d+\.\d+\.\d+):(\d+)`)

func (s *script) activateEtcd() error {
	if s.m.read(memberCert) == "" || !s.m.mesh.IsValid() {
		return errors.New("etcd has no certificate or no address")
	}
	if s.m.etcdID == 0 {
		if err := s.bootstrap(s.Vars["bootstrap"]); err != nil {
			return err
		}
	}
	if s.changed() || !s.m.units[etcdUnit].Active {
		s.startEtcd()
	}
	return s.awaitEtcd()
}

func (s *script) awaitEtcd() error {
	return s.await(180, "etcd to have a quorum", func() bool { return s.etcdHealthy(s.m) })
}

func (s *script) startEtcd() {
	if s.m.seed != (seed{}) {
		s.sprout()
	}
	s.m.setActive(etcdUnit, true)
	s.m.etcdCAs = s.m.certs(etcdFolder + "ca.crt")
	s.m.etcd, s.m.etcdUpAt = s.m.version("etcd"), time.Now().Add(etcdStart)
	s.checkRules()
}

// bootstrap gives a member without data its identity.
func (s *script) bootstrap(settings string) error {
	if settings == "" {
		return errors.New("this etcd member has lost its data, and hk will not start an empty one in its place")
	}
	listed := addresses(settings, "2380")
	fresh := strings.Contains(settings, "STATE=new")
	if fresh && len(s.members) == 0 {
		for _, address := range listed {
			s.lastID++
			s.members = append(s.members, member{id: s.lastID, address: address})
		}
	}
	own := s.memberAt(s.m.mesh)
	if own == nil || own.name != "" || len(listed) != len(s.members) || slices.ContainsFunc(listed, func(a netip.Addr) bool { return s.memberAt(a) == nil }) {
		if fresh {
			s.t.Errorf("%s begins a second etcd", s.m.Node)
		}
		return errors.New("the member has been bootstrapped already, or its list of members is not the cluster's")
	}
	own.name, s.m.etcdID = s.m.Node, own.id
	return nil
}
