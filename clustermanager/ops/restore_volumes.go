package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
)

// Which of a backup's volumes a restore brings back.
const (
	AllVolumes  = "all"
	LostVolumes = "lost"
	NoVolumes   = "none"
)

// volumesOf returns the names of the volumes that a restore is to look at.
func volumesOf(d *engine.Draft, from *steps.Source, choice string, lost []state.Node) (names []string, err error) {
	switch choice = cmp.Or(choice, AllVolumes); {
	case choice == NoVolumes:
		return nil, nil
	case choice != AllVolumes && choice != LostVolumes:
		return nil, fmt.Errorf("--volumes is all, lost or none, and not %q", choice)
	case len(from.Volumes) > 0 && from.Repository != "" && d.Spec.Backups.S3 == spec.S3{}:
		return nil, fmt.Errorf("the volumes of %s are in %s: pass -f with a file that has backups.s3, or --volumes none", from.Name, from.Repository)
	case len(from.Missing) > 0 && d.Env.Warn != nil:
		d.Env.Warn(from.Name + " lacks the data of " + strings.Join(from.Missing, ", "))
	}
	for _, v := range from.Volumes {
		// A node that only does not answer may hold newer data, and its pods may be running.
		if n := d.Before.Node(v.Node); n != nil && n.Member() && d.Seen.Silent[n.Name] != nil && stays(d.Spec, *n) &&
			!slices.ContainsFunc(lost, func(other state.Node) bool { return other.Name == n.Name }) {
			return nil, fmt.Errorf("the volume of %s is on %s, which does not answer: bring it back, delete its server or take it out of the file, or pass --volumes none: %w", v.Claim, n.Name, d.Seen.Silent[n.Name])
		}
		names = append(names, v.Name)
	}
	return names, nil
}

func stays(c spec.Cluster, n state.Node) bool {
	pool, kept := c.Pool(n.Pool)
	return kept && !n.Leaving && (n.Provider != "" || slices.ContainsFunc(pool.Hosts, func(h spec.Host) bool { return h.Name == n.Name }))
}
