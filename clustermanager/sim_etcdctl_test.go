package clustermanager

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hk/hk/provisioner/etcd"
)

var errUnhealthy = errors.New("etcdserver: unhealthy cluster")

func (s *script) etcdctl() error {
	verb := strings.Join(s.Args[:min(len(s.Args), 2)], " ")
	if verb == "wipe" {
		if s.memberByID(s.m.etcdID) != nil {
			s.t.Errorf("%s loses the data of a member that has not left etcd", s.m.Node)
		}
		s.m.setActive(etcdUnit, false)
		s.m.etcdID, s.m.etcd = 0, ""
		return s.done("wipes etcd")
	}
	if s.Args[0] == "disconnect" {
		s.m.disconnected = netip.MustParseAddr(s.Args[1])
		return nil
	}
	if (verb == "pause" || s.Args[0] == "move-leader") && s.Vars["address"] != s.m.mesh.String() {
		s.t.Errorf("%s on %s names %q, and only the member's own mesh address is spared by a pause", verb, s.m.Node, s.Vars["address"])
	}
	if verb == "pause" || verb == "resume" {
		if s.m.cannotPause {
			return errors.New("nft: Operation not supported")
		}
		s.m.paused = verb == "pause"
		return nil
	}
	if !s.etcdServes(s.m) {
		return errors.New("context deadline exceeded")
	}
	id, _ := strconv.ParseUint(s.Args[len(s.Args)-1], 16, 64)
	switch {
	case verb == "member list":
		return s.listMembers()
	case verb == "endpoint health":
		return s.listHealth()
	case verb == "endpoint status":
		fmt.Fprintf(&s.out, `[{"Status":{"leader":%d}}]`, s.elect())
		return nil
	case verb == "member add":
		return s.addMember()
	case verb == "member promote":
		return s.promote(s.memberByID(id))
	case verb == "member remove":
		return s.removeMember(s.memberByID(id))
	case s.Args[0] == "move-leader" && s.elect() != s.m.etcdID:
		return errors.New("no leader endpoint given")
	case s.Args[0] == "move-leader" && s.failingTransfers > 0:
		s.failingTransfers--
		s.did(s.m.Node, "fails to hand on the lead")
		return errors.New("etcdserver: request timed out, leader transfer took too long")
	case s.Args[0] == "move-leader":
		s.leader = id
		return s.done("hands on the lead")
	case s.Args[0] == "snapshot":
		s.m.write(s.Args[1], s.m.etcd, 0o600)
		return s.done("saves a snapshot")
	}
	s.t.Errorf("the simulator has no model of etcdctl %s", verb)
	return errors.ErrUnsupported
}

// elect returns the leader, which is the oldest voter after the last one stopped.
func (s *script) elect() uint64 {
	serves := func(m member) bool { return s.etcdServes(s.onMesh(m.address)) }
	if last := s.memberByID(s.leader); last == nil || !serves(*last) {
		s.leader = s.member(serves).id
	}
	return s.leader
}

func (s *script) listMembers() error {
	type listed struct {
		ID        uint64   `json:"ID"`
		Name      string   `json:"name,omitempty"`
		PeerURLs  []string `json:"peerURLs"`
		IsLearner bool     `json:"isLearner,omitempty"`
	}
	var list []listed
	for _, m := range s.members {
		list = append(list, listed{m.id, m.name, []string{etcd.PeerURL(m.address)}, m.learner})
	}
	return json.NewEncoder(&s.out).Encode(map[string][]listed{"members": list})
}

func (s *script) listHealth() (err error) {
	type listed struct {
		Endpoint string `json:"endpoint"`
		Health   bool   `json:"health"`
	}
	var list []listed
	for _, m := range s.members {
		other := s.onMesh(m.address)
		healthy := s.m.reaches(other) && s.etcdServes(other)
		if list = append(list, listed{fmt.Sprintf("https://%s:2379", m.address), healthy}); !healthy {
			err = errUnhealthy
		}
	}
	return errors.Join(err, json.NewEncoder(&s.out).Encode(list))
}

func (s *script) addMember() error {
	address := addresses(s.Args[len(s.Args)-1], "2380")[0]
	switch voters := s.voters(); {
	case s.heard(s.m, voters) < len(voters):
		return errUnhealthy
	case s.memberAt(address) != nil:
		return errors.New("etcdserver: Peer URLs already exists")
	case len(voters) < len(s.members):
		return errors.New("etcdserver: too many learner members in cluster")
	}
	if !slices.Contains(s.Args, "--learner") {
		s.t.Errorf("%s gets a vote before it has caught up", s.Args[2])
	}
	s.lastID++
	s.members = append(s.members, member{id: s.lastID, address: address, learner: true})
	return s.done("admits " + s.Args[2])
}

func (s *script) promote(m *member) error {
	if m == nil || !m.learner || !s.etcdHealthy(s.onMesh(m.address)) {
		return errors.New("etcdserver: can only promote a learner member which is in sync with leader")
	}
	m.learner = false
	return s.done("promotes " + m.name)
}

// removeMember lacks etcd's own check of the quorum, so that hk's is what is tested.
func (s *script) removeMember(m *member) error {
	if m == nil {
		return errors.New("etcdserver: member not found")
	}
	formerOperator := *m
	s.members = slices.DeleteFunc(s.members, func(other member) bool { return other == formerOperator })
	return s.done("removes the member " + formerOperator.name)
}
