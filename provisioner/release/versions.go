// Package release knows the upstream software that nodes run: which versions
// go together, and where their files and images are.
package release

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// Versions is a cluster's software, each without a leading v.
type Versions struct {
	Kubernetes string `json:"kubernetes"`
	Containerd string `json:"containerd"`
	Runc       string `json:"runc"`
	CNI        string `json:"cni"`
	Etcd       string `json:"etcd"`
	CoreDNS    string `json:"coredns"`
	Pause      string `json:"pause"`
}

// minor is one Kubernetes release line.
type minor struct {
	number         uint
	patch          uint
	coreDNS, pause string
	endOfLife      string
	// containerd is the oldest that its makers support with this line.
	containerd string
}

func (m minor) newest() string { return fmt.Sprintf("1.%d.%d", m.number, m.patch) }

// minors returns the supported lines, oldest first.
func minors() []minor {
	return []minor{
		{33, 13, "1.12.0", "3.10", "2026-06-28", "2.0.4"},
		{34, 13, "1.12.1", "3.10.1", "2026-10-27", "2.0.6"},
		{35, 12, "1.13.1", "3.10.1", "2027-02-28", "2.1.5"},
		{36, 8, "1.14.2", "3.10.2", "2027-06-28", "2.2.0"},
		{37, 4, "1.14.6", "3.10.2", "2027-10-28", "2.3.0"},
	}
}

// Resolve fills in what asked leaves out. Its Kubernetes may be v1.34.3,
// 1.34.3, 1.34 or empty for the newest. A line newer than hk knows needs untested.
func Resolve(asked Versions, untested bool) (Versions, error) {
	known := minors()
	oldest, line := known[0], known[len(known)-1]
	kubernetes := line.newest()
	if asked.Kubernetes != "" {
		v, err := version.ParseGeneric(asked.Kubernetes)
		// ParseGeneric drops what follows the numbers, and takes any number of them.
		if err != nil || v.Major() != 1 || len(v.Components()) > 3 || v.String() != strings.TrimPrefix(asked.Kubernetes, "v") {
			return Versions{}, fmt.Errorf("%q is not a Kubernetes version such as %s", asked.Kubernetes, kubernetes)
		}
		hasPatch := len(v.Components()) > 2
		switch {
		case v.Minor() < oldest.number:
			return Versions{}, fmt.Errorf("version %s of Kubernetes is too old: hk runs 1.%d to 1.%d", v, oldest.number, line.number)
		case v.Minor() <= line.number:
			line = known[v.Minor()-oldest.number]
		case !untested:
			return Versions{}, fmt.Errorf("version %s of Kubernetes is newer than this hk knows (1.%d): get a newer hk, or pass --allow-untested-version", v, line.number)
		case !hasPatch:
			return Versions{}, fmt.Errorf("this hk does not know the patch releases of Kubernetes %s: name one, such as %s.0", v, v)
		}
		kubernetes = v.String()
		if !hasPatch {
			kubernetes = line.newest()
		}
	}
	or := func(given, table string) string { return cmp.Or(strings.TrimPrefix(given, "v"), table) }
	return Versions{
		Kubernetes: kubernetes,
		Containerd: or(asked.Containerd, "2.3.8"),
		Runc:       or(asked.Runc, "1.5.4"),
		CNI:        or(asked.CNI, "1.9.1"),
		Etcd:       or(asked.Etcd, "3.6.18"),
		CoreDNS:    line.coreDNS,
		Pause:      line.pause,
	}, nil
}

// Check refuses the components that are too old for this Kubernetes.
func (v Versions) Check() error {
	var containerd string
	for _, line := range minors() {
		if line.number <= v.Minor() {
			containerd = line.containerd
		}
	}
	var problems []error
	for _, c := range []struct{ key, has, least string }{
		{"containerd", v.Containerd, containerd},
		{"etcd", v.Etcd, "3.5.24"}, // what kubeadm asks of an external one
		{"runc", v.Runc, "1.1.0"},  // what containerd 2 asks
		{"cni", v.CNI, "1.0.0"},    // the first to read hk's pod network
	} {
		if parse(c.has).LessThan(parse(c.least)) {
			problems = append(problems, fmt.Errorf("%s %s is too old for Kubernetes 1.%d: set components.%[1]s to %[4]s or later, or leave it out", c.key, c.has, v.Minor(), c.least))
		}
	}
	return errors.Join(problems...)
}

// Minor returns the 34 of Kubernetes 1.34.3.
func (v Versions) Minor() uint { return parse(v.Kubernetes).Minor() }

// EndOfLife returns a warning if Kubernetes no longer gets fixes, else "".
func (v Versions) EndOfLife(now time.Time) string {
	for _, line := range minors() {
		if line.number == v.Minor() && now.Format(time.DateOnly) > line.endOfLife {
			return fmt.Sprintf("Kubernetes 1.%d has had no security fixes since %s", line.number, line.endOfLife)
		}
	}
	return ""
}
