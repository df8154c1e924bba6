package clustermanager

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

const (
	ownerFile   = "/var/lib/hk/cluster"
	serialFile  = "/var/lib/hk/state.serial"
	nextHostKey = "/var/lib/hk/host-key"
	hostKeyFile = "/etc/ssh/ssh_host_ed25519_key"
)

// script is one of package scripts, running on a machine.
type script struct {
	*sim
	remote.Command
	m   *machine
	out bytes.Buffer
}

// run has the script's effect. Each model calls done for what it changes, and
// fails where the real script would.
func (s *script) run() error {
	model, known := map[string]func(*script) error{
		scripts.Facts: (*script).facts, scripts.Read: (*script).readFiles, scripts.Put: (*script).put,
		scripts.Claim: (*script).claim, scripts.HostKey: (*script).hostKey, scripts.Clean: (*script).clean,
		scripts.Lease: (*script).takeLease, scripts.ShareState: (*script).shareState,
		scripts.Packages: (*script).install, scripts.Download: (*script).download, scripts.Apply: (*script).apply,
		scripts.MeshKey: (*script).makeMeshKey, scripts.Peers: (*script).setPeers, scripts.Ping: (*script).ping,
		scripts.Etcd: (*script).etcdctl, scripts.Images: (*script).pullImages, scripts.Join: (*script).join,
		scripts.Addons: (*script).addons, scripts.DNS: (*script).dns,
		scripts.Healthy: (*script).healthy, scripts.Maintain: (*script).maintain,
		scripts.Backup: (*script).backUp, scripts.Files: (*script).largeFiles, scripts.Restore: (*script).restoreData,
		scripts.Credentials: (*script).credentials, scripts.Tokens: (*script).tokens, scripts.Helm: (*script).helm, scripts.Trial: (*script).trial,
		scripts.Offer: (*script).offer,
	}[s.Script]
	if !known {
		s.t.Errorf("the simulator has no model of this script:\n%s", s.Script)
		return errors.ErrUnsupported
	}
	return model(s)
}

// done records the script's effect, and is its successful end.
func (s *script) done(what string) error {
	s.did(s.m.Node, what)
	return nil
}

func (s *script) readFiles() error {
	for _, name := range s.Args {
		line := "-"
		if f, exists := s.m.files[name]; exists {
			line = base64.StdEncoding.EncodeToString([]byte(f.content))
		}
		fmt.Fprintln(&s.out, line)
	}
	return nil
}

func (s *script) put() error {
	for i := 0; i < len(s.Args); i += 2 {
		s.m.write(s.Args[i], s.Args[i+1], 0o600)
	}
	return s.done("gets secrets in " + path.Dir(s.Args[0]))
}

func (s *script) claim() error {
	if owner := s.m.read(ownerFile); owner != "" && owner != s.Vars["cluster"] {
		return errors.New("this machine belongs to another hk cluster")
	}
	s.m.write(ownerFile, s.Vars["cluster"], 0o644)
	return s.done("is claimed")
}

func (s *script) hostKey() error {
	if s.Args[0] == "use" {
		pin, err := remote.PinOf(s.m.read(nextHostKey + ".pub"))
		s.m.sshKey, s.m.files[hostKeyFile] = pin.Fingerprint, s.m.files[nextHostKey]
		return errors.Join(err, s.done("uses its own host key"))
	}
	if s.m.read(nextHostKey) == "" {
		private, public, _, err := remote.NewHostKey()
		if err != nil {
			return err
		}
		s.m.write(nextHostKey, cmp.Or(s.Vars["private"], private), 0o600)
		s.m.write(nextHostKey+".pub", cmp.Or(s.Vars["public"], public), 0o644)
	}
	s.out.WriteString(s.m.read(nextHostKey + ".pub"))
	return s.done("makes a host key")
}

func (s *script) clean() error {
	if s.m.read(ownerFile) != s.Vars["cluster"] {
		return nil
	}
	s.checkGivenUp(s.m)
	*s.m = *machine{Machine: s.m.Machine, sshKey: s.m.sshKey, authorized: s.m.authorized}.clone()
	return s.done("is cleaned")
}

func (m *machine) serial() int {
	serial, _ := strconv.Atoi(m.read(serialFile))
	return serial
}

func (s *script) takeLease() error {
	lease := &s.m.lease
	if lease.id != s.Vars["id"] && !reached(lease.until) {
		fmt.Fprintln(&s.out, "held", lease.holder)
		return nil
	}
	term, err := time.ParseDuration(s.Vars["seconds"] + "s")
	lease.id, lease.holder, lease.until = s.Vars["id"], s.Vars["holder"], time.Now().Add(term)
	fmt.Fprintln(&s.out, "ours", s.m.serial())
	return err
}

func (s *script) shareState() error {
	if serial, _ := strconv.Atoi(s.Vars["serial"]); s.m.serial() > serial {
		return errors.New("this master has a newer state than this run")
	}
	s.m.write(serialFile, s.Vars["serial"], 0o600)
	s.m.write(cluster.SharedState, s.m.read(s.Vars["staged"]), 0o600)
	return s.done("gets the state")
}

func (s *script) install() error {
	if err := s.needInternet(); err != nil {
		return err
	}
	for _, name := range s.Args {
		s.m.packages[name] = true
	}
	for name := range strings.FieldsSeq(s.Vars["remove"]) {
		delete(s.m.packages, name)
	}
	return s.done("installs packages")
}

func (s *script) download() error {
	if s.copies() {
		s.m.copied++
	} else if err := s.needInternet(); err != nil {
		return err
	}
	maps.DeleteFunc(s.m.downloads, func(folder, _ string) bool {
		for _, f := range s.m.files {
			if strings.HasPrefix(f.link, folder+"/") {
				return false
			}
		}
		return strings.HasPrefix(folder, "/opt/hk/"+s.Vars["name"]+"-")
	})
	s.m.downloads[s.Vars["folder"]] = s.Vars["sum"]
	// A node's files come in one step, and these two stand for all of them.
	if name := s.Vars["name"]; name == "kubelet" || name == "etcd" {
		return s.done("downloads " + name)
	}
	return nil
}

func (s *script) offer() error {
	if s.m.offers = s.Vars["address"] != ""; s.m.offers && !s.m.mesh.IsValid() {
		return errors.New("cannot assign requested address")
	}
	for _, image := range s.Args {
		fmt.Fprintln(&s.out, image, "sum")
	}
	return s.done("changes its offer")
}

// copies reports whether the script gets what it needs from another node.
func (s *script) copies() bool {
	address, err := netip.ParseAddr(s.Vars["source"])
	return err == nil && s.m.reaches(s.onMesh(address)) && s.onMesh(address).offers
}

func (s *script) makeMeshKey() error {
	if !s.m.packages["wireguard-tools"] {
		return errors.New("wg: command not found")
	}
	if s.m.meshKey == "" {
		s.m.meshKey = base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32])
	}
	fmt.Fprintln(&s.out, s.m.meshKey)
	return s.done("makes a mesh key")
}

func (s *script) setPeers() error {
	if !s.m.mesh.IsValid() {
		return errors.New("wg0: no such device")
	}
	if s.Vars["whole"] != "" {
		clear(s.m.peers)
	}
	for _, line := range s.Args {
		if key, _, stays := strings.Cut(line, " "); stays {
			s.m.peers[key] = line
		} else {
			delete(s.m.peers, key)
		}
	}
	return s.done("changes its peers")
}

func (s *script) ping() error {
	for _, peer := range s.Args {
		address := netip.MustParseAddr(strings.Fields(peer)[1])
		if err := s.await(25, peer, func() bool { return s.m.reaches(s.onMesh(address)) }); err != nil {
			return err
		}
	}
	return nil
}
