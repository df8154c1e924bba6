package plan

import (
	"slices"

	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/component"
)

// scheduleBackups comes once a master has all that a backup needs. The first that gets new settings tries the bucket before any keeps them.
func (p *planner) scheduleBackups() {
	var tried step
	b, masters := p.wants.Backups, where(p.tracks, (*track).IsMaster)
	untried := b.S3 != nil && b.Schedule != "" && !p.restoring() && !slices.ContainsFunc(masters, func(t *track) bool { return b.S3.IsOn(t.facts) })
	for _, t := range masters {
		if untried && tried == nil && !t.component(component.BackupsName).Compare(t.facts).None() {
			tried = p.add(t, steps.TryBucket{}.Plan().In(Masters), t.working, t.packaged)
		}
		p.apply(t, component.BackupsName, Masters, t.working, t.downloaded, t.packaged, tried)
	}
}
