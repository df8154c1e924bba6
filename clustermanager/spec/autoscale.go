package spec

import (
	"cmp"
	"slices"
	"time"

	"github.com/hk/hk/provisioner/release"
)

const (
	defaultIdle = "10m"
	leastIdle   = 10 * time.Second
	// mostMonthly keeps the limit's cents far from overflowing.
	mostMonthly = 100_000_000
)

// The states that spares wait in.
const (
	Running = "running"
	Stopped = "stopped"
)

// Autoscale is the range in which a pool's size follows its pods.
type Autoscale struct {
	Min  int    `json:"min,omitempty"`
	Max  int    `json:"max,omitempty"`
	Idle string `json:"idle,omitempty"`
}

// Wait returns how long a node must be unneeded before it goes.
func (a Autoscale) Wait() time.Duration {
	wait, _ := time.ParseDuration(cmp.Or(a.Idle, defaultIdle))
	return wait
}

// Spares are machines that are ready to join a pool.
type Spares struct {
	Count  int      `json:"count,omitempty"`
	State  string   `json:"state,omitempty"`
	Images []string `json:"images,omitempty"`
}

// AutoscaleLimits hold for all pools together.
type AutoscaleLimits struct {
	// MonthlyLimit is in the cloud's currency.
	MonthlyLimit int `json:"monthlyLimit,omitempty"`
}

// Cents returns the monthly limit, or 0 if there is none.
func (l AutoscaleLimits) Cents() int64 { return int64(l.MonthlyLimit) * 100 }

// Elastic reports whether the autoscaler has anything to do for the pool.
func (p Pool) Elastic() bool { return p.Autoscale != nil || p.Spares.Count > 0 }

// Elastic reports whether any pool is.
func (c Cluster) Elastic() bool { return slices.ContainsFunc(c.Pools, Pool.Elastic) }

// Autoscales reports whether any pool's size follows its pods.
func (c Cluster) Autoscales() bool {
	return slices.ContainsFunc(c.Pools, func(p Pool) bool { return p.Autoscale != nil })
}

// FirstSize is the number of nodes that the pool begins with.
func (p Pool) FirstSize() int {
	if p.Autoscale == nil {
		return p.Size()
	}
	return max(p.Count, p.Autoscale.Min)
}

func (ps *Problems) autoscale(at keyPath, p Pool) {
	a := p.Autoscale
	if a == nil {
		return
	}
	key := at.key("autoscale")
	switch {
	case !p.onlyWorkers():
		ps.addf(key, "is only for pools whose one role is worker: masters, etcd members and bastions come and go by your own decision")
	case a.Min < 0:
		ps.addf(key.key("min"), "must not be negative")
	case p.Size() < 1:
		ps.addf(key.key("max"), "is required, and must be at least 1")
	case len(p.Hosts) > 0 && a.Max > len(p.Hosts):
		ps.addf(key.key("max"), "is %d, and the pool has only %d hosts", a.Max, len(p.Hosts))
	case a.Min > p.Size():
		ps.addf(key.key("min"), "is %d, which is above the max of %d", a.Min, p.Size())
	case p.Count != 0:
		ps.countInRange(at, p)
	}
	if a.Wait() < leastIdle {
		ps.addf(key.key("idle"), "%s is not a duration of at least %s, such as 10m", quote(a.Idle), leastIdle)
	}
}

func (p Pool) onlyWorkers() bool {
	return !slices.ContainsFunc(p.Roles, func(r Role) bool { return r != Worker })
}

func (ps *Problems) countInRange(at keyPath, p Pool) {
	if p.Count < p.Autoscale.Min || p.Count > p.Size() {
		ps.addf(at.key("count"), "is %d, which is outside autoscale's range of %d to %d: leave it out to begin at min", p.Count, p.Autoscale.Min, p.Size())
	}
}

// zeroCounts has the problems of a count that the file gives as 0, which the Cluster cannot tell from none.
func (d *decoder) zeroCounts(c Cluster) (ps Problems) {
	for i, p := range c.Pools {
		at := keyPath("pools").index(i)
		if _, given := d.lines[at.key("count")]; given && p.Count == 0 && p.Autoscale != nil {
			ps.countInRange(at, p)
		}
	}
	return ps
}

func (ps *Problems) spares(at keyPath, p Pool) {
	s := p.Spares
	switch {
	case s.Count == 0 && s.State == "" && s.Images == nil:
	case !p.onlyWorkers():
		ps.addf(at, "is only for pools whose one role is worker")
	case len(p.Hosts) > 0 && (p.Autoscale == nil || s.Count != 0 || s.State == Stopped):
		ps.addf(at, "takes only images in a pool of your own hosts: with autoscale, the hosts that are not needed are its spares, and they keep running")
	case s.Count < 0:
		ps.addf(at.key("count"), "must not be negative")
	case p.Autoscale != nil && p.Size() > 0 && s.Count > 0 && p.Autoscale.Min+s.Count > p.Size():
		ps.addf(at.key("count"), "is %d, and max counts spares too: raise max to at least %d", s.Count, p.Autoscale.Min+s.Count)
	}
	ps.check(at.key("state"), oneOf(cmp.Or(s.State, Running), Running, Stopped))
	for i, image := range s.Images {
		if _, err := release.FullName(image); err != nil || !imagePattern.MatchString(image) {
			ps.addf(at.key("images").index(i), "%s is not an image such as docker.io/library/busybox:1.37", quote(image))
		}
	}
}

func (ps *Problems) monthlyLimit(c Cluster) {
	const at = "autoscale.monthlyLimit"
	limit := c.Autoscale.MonthlyLimit
	if limit < 0 || limit > mostMonthly {
		ps.addf(at, "is %d: give an amount such as 400, in the cloud's currency", limit)
	}
	for _, p := range c.Pools {
		if limit > 0 && p.Elastic() && p.Provider() != "" && !c.Traits(p.Provider()).Priced {
			ps.addf(at, "cannot be kept, since hk has no prices for the pool %s at %s: limit the pools by their max", p.Name, p.Provider())
		}
	}
}
