package spec

import (
	"cmp"
	"time"
)

const (
	defaultGrace      = "10m"
	leastGrace        = 10 * time.Second
	defaultDailyLimit = 2
)

// AutoRepair is what the daemon may do about a pool's dead nodes.
type AutoRepair struct {
	Grace      string `json:"grace,omitempty"`
	DailyLimit int    `json:"dailyLimit,omitempty"`
}

// Wait returns how long a node must be dead before its reboot, and again before its replacement.
func (r AutoRepair) Wait() time.Duration {
	wait, _ := time.ParseDuration(cmp.Or(r.Grace, defaultGrace))
	return wait
}

// Limit returns how many reboots the pool may have in 24 hours, and how many replacements.
func (r AutoRepair) Limit() int { return cmp.Or(r.DailyLimit, defaultDailyLimit) }

func (ps *Problems) autoRepair(at keyPath, p Pool) {
	r := p.AutoRepair
	if r == nil {
		return
	}
	if len(p.Hosts) > 0 {
		ps.addf(at, "needs a cloud pool: hk can neither power nor order your own hosts")
	}
	if r.Wait() < leastGrace {
		ps.addf(at.key("grace"), "%s is not a duration of at least %s, such as 10m", quote(r.Grace), leastGrace)
	}
	if r.DailyLimit < 0 {
		ps.addf(at.key("dailyLimit"), "must not be negative")
	}
}
