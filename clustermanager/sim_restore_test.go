package clustermanager

import (
	"crypto/sha256"
	"errors"
	"hash/fnv"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// seed is etcd's data as etcdutl makes it of a snapshot. The members of one cluster have the same.
type seed struct {
	token, members, bump string
	snapshot             int
}

// id follows from the token and the address, as in etcd.
func (s seed) id(address netip.Addr) uint64 {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, s.token+address.String())
	return hash.Sum64()
}

func (s *script) restoreData() error {
	if s.Args[0] == "swap" {
		return s.swap()
	}
	staged := s.m.read(s.Vars["staged"])
	delete(s.m.files, s.Vars["staged"])
	snapshot, err := strconv.Atoi(staged[:max(len(staged)-sha256.Size, 0)])
	switch {
	case err != nil || s.m.downloads[s.Vars["etcd"]] == "":
		return errors.New("the snapshot or etcdutl is missing")
	case !slices.Contains(strings.Split(s.Vars["members"], ","), s.Vars["name"]+"="+s.Vars["url"]):
		return errors.New("the member is not in its own initial cluster")
	}
	s.m.prepared = seed{s.Vars["token"], s.Vars["members"], s.Vars["bump"], snapshot}
	return s.done("prepares etcd's data")
}

func (s *script) swap() error {
	m := s.m
	s.outage, m.api = true, nil
	maps.DeleteFunc(m.files, func(path string, _ file) bool { return strings.HasPrefix(path, "/etc/kubernetes/manifests/") })
	if m.units[etcdUnit].Active {
		m.setActive(etcdUnit, false)
	}
	m.etcdID, m.etcd, m.seed = 0, "", seed{}
	if s.Vars["member"] != "" {
		if m.prepared == (seed{}) {
			return errors.Join(errors.New("no data was prepared"), s.done("loses its data"))
		}
		m.etcdID, m.seed, m.prepared = m.prepared.id(m.mesh), m.prepared, seed{}
	}
	return s.done("swaps etcd's data")
}

// sprout starts a member on restored data. The first to do so ends the former cluster.
func (s *script) sprout() {
	from := s.m.seed
	if s.m.seed = (seed{}); s.restored == (seed{}) {
		s.checkFenced()
		s.restored, s.objects, s.members, s.quorate = from, s.snapshots[from.snapshot].clone(), nil, false
		for _, address := range addresses(from.members, "2380") {
			s.members = append(s.members, member{id: from.id(address), address: address})
		}
	}
	if from != s.restored {
		s.t.Errorf("%s starts from %+v, and the others from %+v", s.m.Node, from, s.restored)
		return
	}
	s.memberByID(s.m.etcdID).name = s.m.Node
}

// checkFenced tests that no API server or member of the former cluster runs, or could come back.
func (s *sim) checkFenced() {
	for _, old := range s.machines {
		knows := func(m *machine) bool { return m.up() && m.peers[old.meshKey] != "" }
		if (old.api != nil || s.memberByID(old.etcdID) != nil) && (old.up() || s.find(knows) != nil) {
			s.t.Errorf("the restored etcd starts, and %s is still part of the former cluster", old.Node)
		}
	}
}
