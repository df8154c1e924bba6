package release

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// combine joins the versions that a user can name, one by one.
func (v Versions) combine(other Versions, join func(a, b string) string) Versions {
	v.Kubernetes, v.Etcd = join(v.Kubernetes, other.Kubernetes), join(v.Etcd, other.Etcd)
	v.Containerd, v.Runc, v.CNI = join(v.Containerd, other.Containerd), join(v.Runc, other.Runc), join(v.CNI, other.CNI)
	return v
}

// Or fills what v leaves out.
func (v Versions) Or(other Versions) Versions {
	return v.combine(other, func(a, b string) string { return cmp.Or(a, b) })
}

// AtLeast keeps each of other's versions that is newer.
func (v Versions) AtLeast(other Versions) Versions {
	return v.combine(other, func(a, b string) string {
		if parse(a).LessThan(parse(b)) {
			return b
		}
		return a
	})
}

// Satisfy reports whether the user's wording allows these versions: 1.34.3
// satisfies "", "1.34" and "v1.34.3".
func (v Versions) Satisfy(asked Versions) bool {
	satisfied := true
	v.combine(asked, func(resolved, asked string) string {
		satisfied = satisfied && (asked == "" || strings.HasPrefix(resolved+".", strings.TrimPrefix(asked, "v")+"."))
		return resolved
	})
	return satisfied
}

// Path returns the upgrades that lead from one set of versions to another: one
// for the newest patch of each minor of Kubernetes between them, and then to.
func Path(from, to Versions) ([]Versions, error) {
	var path []Versions
	for _, line := range minors() {
		if from.Minor() < line.number && line.number < to.Minor() {
			between := to
			between.Kubernetes, between.CoreDNS, between.Pause = line.newest(), line.coreDNS, line.pause
			path = append(path, between)
		}
	}
	path = append(path, to)
	for _, next := range path {
		if err := checkUpgrade(from, next); err != nil {
			return nil, err
		}
		from = next
	}
	return path, to.Check()
}

// checkUpgrade says why a live cluster cannot go straight from one set of versions to another.
func checkUpgrade(from, to Versions) error {
	var problems []error
	// etcd's upgrade guides name the first patch from which the next minor can be reached.
	for _, least := range []*version.Version{parse("3.5.26"), parse("3.6.11")} {
		if has := parse(from.Etcd); has.Minor() == least.Minor() && has.LessThan(least) && parse(to.Etcd).Minor() == least.Minor()+1 {
			problems = append(problems, fmt.Errorf("etcd cannot go from %s to %s: set components.etcd to %s or a later patch first", from.Etcd, to.Etcd, least))
		}
	}
	for _, c := range []struct {
		name     string
		from, to *version.Version
	}{{"Kubernetes", parse(from.Kubernetes), parse(to.Kubernetes)}, {"etcd", parse(from.Etcd), parse(to.Etcd)}} {
		sameLine := c.to.Major() == c.from.Major() && c.to.Minor() == c.from.Minor()
		switch {
		// etcd's patch releases share their data format.
		case c.to.LessThan(c.from) && (c.name != "etcd" || !sameLine):
			problems = append(problems, fmt.Errorf("%s cannot be downgraded from %s to %s", c.name, c.from, c.to))
		case c.to.Major() != c.from.Major() || c.to.Minor() > c.from.Minor()+1:
			problems = append(problems, fmt.Errorf("%s cannot skip a minor version, from %s to %s: go to %d.%d first", c.name, c.from, c.to, c.from.Major(), c.from.Minor()+1))
		}
	}
	return errors.Join(problems...)
}

// parse reads a version. One that is none is older than all others.
func parse(text string) *version.Version {
	if v, err := version.ParseGeneric(text); err == nil {
		return v
	}
	return version.MajorMinor(0, 0)
}
