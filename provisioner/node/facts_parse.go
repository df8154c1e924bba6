package node

import (
	"errors"
	"io/fs"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/hk/hk/wireguard"
)

// parseFacts reads the output of the facts script, which ran between began and ended.
func parseFacts(text string, began, ended time.Time) (*Facts, error) {
	f := &Facts{
		Is: map[Trait]bool{}, Listening: map[string]bool{}, Packages: map[string]bool{},
		Downloads: map[string]string{}, Applied: map[string]*Record{}, Files: map[string]FileFact{},
		Units: map[string]Unit{}, Sysctls: map[string]string{}, Certificates: map[string]bool{}, Authorized: map[string]bool{},
	}
	for line := range strings.Lines(text) {
		kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		// Padded, so that a short line reads as empty fields.
		v := append(strings.Split(rest, "\t"), "", "", "")
		if kind == "clock" {
			clock := time.Unix(int64(number(v[0])), 0)
			f.Skew = max(began.Truncate(time.Second).Sub(clock), clock.Sub(ended), 0)
		}
		f.readMachine(kind, v)
		f.readWork(kind, v)
		f.Existing.read(kind, v[0])
		if f.Mesh != nil {
			f.Mesh.read(kind, v)
		}
	}
	if f.OS == "" || f.Arch == "" {
		return nil, errors.New("the node's facts lack its system and architecture")
	}
	return f, nil
}

// readMachine takes the facts that any machine has.
func (f *Facts) readMachine(kind string, v []string) {
	switch kind {
	case "is":
		f.Is[Trait(v[0])] = true
	case "os":
		f.OS, f.OSVersion = v[0], v[1]
	case "machine":
		f.Arch = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(v[0])
		f.CPUs, f.MemoryMiB, f.DiskMiB = number(v[1]), number(v[2])/1024, number(v[3])/1024
	case "uplink":
		f.UplinkMTU = number(v[0])
		f.UplinkAddress, _ = netip.ParseAddr(v[1])
	case "uplink6":
		if address, _ := netip.ParseAddr(v[0]); !address.IsPrivate() && !f.UplinkIPv6.IsValid() {
			f.UplinkIPv6 = address
		}
	case "router-advertised":
		f.RouterAdvertised = v[0]
	case "nameserver":
		if address, err := netip.ParseAddr(v[0]); err == nil {
			f.Nameservers = append(f.Nameservers, address)
		}
	case "resolver":
		f.Resolver = append(f.Resolver, v[0])
	case "route":
		if route, ok := parseRoute(v[0]); ok {
			f.Routes = append(f.Routes, route)
		}
	case "listening":
		f.Listening[v[0]] = true
	case "sshd":
		f.SSHPorts = append(f.SSHPorts, number(v[0]))
	case "caller":
		f.Caller, _ = netip.ParseAddr(v[0])
		f.Caller, f.CalledPort = f.Caller.Unmap(), number(v[1])
	case "boot":
		f.BootID = v[0]
	case "package":
		f.Packages[v[0]] = true
	case "unit":
		var id string
		var unit Unit
		for _, property := range v {
			if name, ok := strings.CutPrefix(property, "Id="); ok {
				id = name
			}
			unit.Active = unit.Active || property == "ActiveState=active"
			unit.Enabled = unit.Enabled || property == "UnitFileState=enabled" || property == "UnitFileState=static"
		}
		f.Units[id] = unit
	}
}

// readWork takes the facts of what hk did.
func (f *Facts) readWork(kind string, v []string) {
	switch kind {
	case "owner":
		f.Owner = v[0]
	case "added":
		f.Added = append(f.Added, v[0])
	case "image":
		f.Images = append(f.Images, v[0])
	case "download":
		f.Downloads[v[0]] = v[1]
	case "link":
		f.Files[v[0]] = FileFact{Link: v[1]}
	case "applied":
		f.readRecord(v[0], v[1], v[2], v[3])
	case "mode":
		mode, _ := strconv.ParseUint(v[1], 8, 32)
		f.Files[v[0]] = FileFact{Mode: fs.FileMode(mode)}
	case "sum":
		sum, path, _ := strings.Cut(v[0], "  ")
		f.Files[path] = FileFact{Sum: sum, Mode: f.Files[path].Mode}
	case "sysctl":
		f.Sysctls[v[0]] = v[1]
	case "mesh-key":
		f.MeshKey = v[0]
	case "wg0":
		f.Mesh = &Mesh{MTU: number(v[0]), Key: v[1], Peers: wireguard.Digest{Saved: v[2], Live: v[3]}}
	case "pki":
		f.Authority = v[0]
	case "next-pki":
		f.NextAuthority = v[0]
	case "issued":
		f.Issued = append(f.Issued, parseCertificate(v[0], v[1]))
	case "authorized":
		f.Authorized[v[0]] = true
	case "backup":
		f.LastBackup = time.Unix(int64(number(v[0])), 0)
	case "certificate":
		f.Certificates[v[0]] = true
	case "state":
		f.StateSerial, f.StateDigest = number(v[0]), v[1]
	}
}

func (m *Mesh) read(kind string, v []string) {
	switch kind {
	case "traffic":
		m.Nodes, m.Received, m.Sent = number(v[0]), int64(number(v[1])), int64(number(v[2]))
	case "stale":
		m.Stale = append(m.Stale, v[0])
	case "guest":
		from, _ := netip.ParseAddrPort(v[2])
		allowed, _ := netip.ParsePrefix(v[3])
		m.Visits = append(m.Visits, Visit{v[0], time.Unix(int64(number(v[1])), 0), from.Addr().Unmap(), allowed.Addr()})
	}
}

func (f *Facts) readRecord(component, kind, value, more string) {
	record := f.Applied[component]
	if record == nil {
		record = &Record{Outputs: map[string]string{}}
		f.Applied[component] = record
	}
	switch kind {
	case "fingerprint":
		record.Fingerprint = value
	case "file":
		record.Files = append(record.Files, value)
	case "unit":
		record.Units = append(record.Units, value)
	case "output":
		record.Outputs[value] = more
	}
}

// parseRoute reads a line of "ip route".
func parseRoute(line string) (Route, bool) {
	to, rest, _ := strings.Cut(line, " ")
	if to == "blackhole" || to == "unreachable" || to == "prohibit" {
		to, rest, _ = strings.Cut(rest, " ")
	}
	if !strings.Contains(to, "/") {
		to += "/32"
	}
	prefix, err := netip.ParsePrefix(to)
	_, device, _ := strings.Cut(rest, "dev ")
	device, _, _ = strings.Cut(device, " ")
	return Route{To: prefix, Device: device}, err == nil
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
