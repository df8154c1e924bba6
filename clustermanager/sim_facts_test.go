package clustermanager

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
)

func (s *script) fact(fields ...string) { s.out.WriteString(strings.Join(fields, "\t") + "\n") }

func (m *machine) bootID() string { return m.Node + "/" + strconv.Itoa(m.boots) }

func (s *script) facts() error {
	m := s.m
	s.fact("clock", strconv.FormatInt(time.Now().Unix(), 10))
	s.fact("os", "debian", "13")
	s.fact("machine", "x86_64", "2", "4000000", "40000000")
	s.fact("uplink", cmp.Or(s.uplinks[m.Node], "1500"), m.address().String())
	s.fact("nameserver", "198.51.100.53")
	s.fact("sshd", "22")
	s.fact("caller", simOperator, "22")
	s.fact("boot", m.bootID())
	s.fact("owner", m.read(ownerFile))
	for trait, is := range map[node.Trait]bool{
		node.Systemd: true, node.CgroupV2: !s.cgroupV1, node.KernelWireGuard: true, node.Curl: true, node.IPv6: true, node.QueuesPackets: !s.cannotQueue, node.Resolved: m.address().As4()[3]%2 == 0,
		node.WantsReboot: m.wantsReboot, node.FirewallIntact: m.units[firewallUnit].Active, node.DefaultRoute: m.hasDefaultRoute(),
		node.Kubernetes: m.joined(), node.Joined: m.joined(), node.APIReady: s.apiReady(m),
		node.EtcdData: m.etcdID != 0, node.EtcdHealthy: s.etcdHealthy(m) && !m.healthBlocked,
	} {
		if is {
			s.fact("is", string(trait))
		}
	}
	for name := range m.packages {
		s.fact("package", name)
		s.fact("added", name)
	}
	for folder, sum := range m.downloads {
		s.fact("download", folder, sum)
	}
	for _, image := range m.images {
		s.fact("image", image)
	}
	for key := range m.authorized {
		s.fact("authorized", key)
	}
	s.recordFacts()
	s.meshFacts()
	s.secretFacts()
	return nil
}

func (s *script) recordFacts() {
	for name, record := range s.m.records {
		s.fact("applied", name, "fingerprint", record.Fingerprint)
		for _, path := range record.Files {
			s.fact("applied", name, "file", path)
			s.fileFacts(path)
		}
		for path, sum := range record.Outputs {
			s.fact("applied", name, "output", path, sum)
			s.fileFacts(path)
		}
		for _, unit := range record.Units {
			s.fact("applied", name, "unit", unit)
			active, enabled := "ActiveState=inactive", "UnitFileState=disabled"
			// etcd tells systemd that it has started only once it has a quorum.
			if s.m.units[unit].Active && (unit != etcdUnit || s.quorate && s.etcdRuns(s.m)) {
				active = "ActiveState=active"
			}
			if s.m.units[unit].Enabled {
				enabled = "UnitFileState=enabled"
			}
			s.fact("unit", "Id="+unit, active, enabled)
		}
	}
}

func (s *script) fileFacts(path string) {
	if f, exists := s.m.files[path]; f.link != "" {
		s.fact("link", path, f.link)
	} else if exists {
		s.fact("mode", path, strconv.FormatUint(uint64(f.mode), 8))
		s.fact("sum", f.sum+"  "+path)
	}
}

func (s *script) meshFacts() {
	s.fact("mesh-key", s.m.meshKey)
	if !s.m.mesh.IsValid() {
		return
	}
	var saved, live []byte
	for _, line := range slices.Sorted(maps.Values(s.m.peers)) {
		saved = append(saved, line+"\n"...)
		fields := strings.Fields(line)
		for allowed := range strings.SplitSeq(fields[1], ",") {
			live = append(live, fields[0]+" "+allowed+"\n"...)
		}
	}
	s.fact("wg0", s.m.mtu, s.m.meshKey, node.Sum(saved), node.Sum(live))
	for _, route := range s.m.routes {
		s.fact("route", route+" dev wg0")
	}
}

func (s *script) certificateFacts(name string) {
	for i, cert := range s.m.certs(name) {
		if i == 0 || path.Base(name) != "apiserver.crt" && name != component.KubeletServing {
			s.fact("issued", name, base64.StdEncoding.EncodeToString(cert.Raw))
		}
	}
}

func (s *script) secretFacts() {
	authorities := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(s.m.files)) {
		folder, _ := path.Split(name)
		if folder == etcdFolder || folder == kubeadmPKI || name == kubeletCert || name == component.KubeletServing {
			s.certificateFacts(name)
		}
		switch {
		case folder == pki.Folder || folder == pki.NextFolder:
			authorities[folder] = append(authorities[folder], s.m.read(name)...)
		case name == component.KubeletServing, folder == etcdFolder && (path.Ext(name) == ".crt" || path.Ext(name) == ".key"):
			s.fact("certificate", name)
		}
	}
	for folder, fact := range map[string]string{pki.Folder: "pki", pki.NextFolder: "next-pki"} {
		if whole, exists := authorities[folder]; exists {
			s.fact(fact, node.Sum(whole))
		}
	}
	if f, exists := s.m.files[cluster.SharedState]; exists {
		s.fact("state", s.m.read(serialFile), f.sum)
	}
}
