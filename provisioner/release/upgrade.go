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

// CheckUpgrade says why a live cluster cannot go from one set of versions to another.
func CheckUpgrade(from, to Versions) error {
	var problems []error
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
