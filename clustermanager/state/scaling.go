package state

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	keptDecisions = 10

	soldOutBackoff = 3 * time.Minute
	// A failed server costs its first hour, so the pauses between such grow quickly.
	firstBackoff   = 5 * time.Minute
	longestBackoff = 160 * time.Minute
)

// Scaling is what the autoscaler remembers.
type Scaling struct {
	Decisions []Decision `json:"decisions,omitempty"`
	Backoffs  []Backoff  `json:"backoffs,omitempty"`
	// Allocatable has what each kind of node last offered to pods, for when a pool has none left to look at.
	Allocatable map[string]corev1.ResourceList `json:"allocatable,omitempty"`
}

// Decision is one of the autoscaler's latest.
type Decision struct {
	Time    time.Time `json:"time"`
	Pool    string    `json:"pool"`
	Action  string    `json:"action"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Subject is what a Backoff is about: a pool's new nodes, only its orders, one of its types in one location, or one node's removal.
type Subject struct {
	Pool     string `json:"pool"`
	Orders   bool   `json:"orders,omitempty"`
	Type     string `json:"type,omitempty"`
	Location string `json:"location,omitempty"`
	Node     string `json:"node,omitempty"`
}

// Backoff is a time in which the autoscaler does not try again what has failed.
type Backoff struct {
	Subject
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	Cause string    `json:"cause"`
}

// Record adds a decision, and forgets the oldest.
func (s *Scaling) Record(d Decision) {
	s.Decisions = slices.Concat(s.Decisions[max(len(s.Decisions)+1-keptDecisions, 0):], []Decision{d})
}

// BackingOff returns the backoff that a subject has now, or nil.
func (s Scaling) BackingOff(subject Subject, now time.Time) *Backoff {
	if i := slices.IndexFunc(s.Backoffs, func(b Backoff) bool { return b.Subject == subject && now.Before(b.Until) }); i >= 0 {
		return &s.Backoffs[i]
	}
	return nil
}

// BackOff begins one, which lasts twice as long as the subject's last if that was recent. Failures that come together count once.
func (s *Scaling) BackOff(subject Subject, cause string, now time.Time) {
	if s.BackingOff(subject, now) != nil {
		return
	}
	pause := firstBackoff
	var kept []Backoff
	for _, b := range s.Backoffs {
		switch {
		case now.Sub(b.Until) > longestBackoff:
		case b.Subject == subject:
			pause = min(2*b.Until.Sub(b.Since), longestBackoff)
		default:
			kept = append(kept, b)
		}
	}
	if subject.Type != "" {
		pause = soldOutBackoff
	}
	now = now.UTC().Truncate(time.Second)
	s.Backoffs = slices.Concat(kept, []Backoff{{subject, now, now.Add(pause), cause}})
}

// PoolSize counts a pool's nodes that stay, without its spares.
func (s *State) PoolSize(pool string) int {
	return len(s.Where(func(n Node) bool { return n.Pool == pool && !n.Spare && !n.Leaving }))
}

// Spares returns those of a pool that stay.
func (s *State) Spares(pool string) []Node {
	return s.Where(func(n Node) bool { return n.Pool == pool && n.Spare && !n.Leaving })
}
