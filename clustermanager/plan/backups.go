package plan

import (
	"github.com/hk/hk/provisioner/component"
)

// scheduleBackups comes once a master has all that a backup needs.
func (p *planner) scheduleBackups() {
	for _, t := range where(p.tracks, (*track).IsMaster) {
		p.apply(t, component.BackupsName, Masters, t.working, t.downloaded, t.packaged)
	}
}
