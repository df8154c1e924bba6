package state

import (
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/spec"
)

// DNS is what hk has put in a zone. It outlasts the spec's key until the last record is gone.
type DNS struct {
	Settings spec.DNS `json:"settings"`
	// Names may have records.
	Names []string `json:"names"`
	// CachedUntil is when the last address that was removed leaves the resolvers' caches.
	CachedUntil time.Time `json:"cachedUntil,omitzero"`
}

// Zone returns the settings of the zone that the cluster has records in, or wants to, and nil if there is none.
func (s *State) Zone() *spec.DNS {
	if s.Spec.DNS == nil && s.DNS != nil {
		return &s.DNS.Settings
	}
	return s.Spec.DNS
}

// Claimed returns the names in that zone that hk may have given records.
func (s *State) Claimed() []string {
	if s.DNS == nil || !s.DNS.Settings.SameZone(*s.Zone()) {
		return nil
	}
	return s.DNS.Names
}

// Hostnames returns the spec's and those that are Claimed, sorted.
func (s *State) Hostnames() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Spec.Hostnames(), s.Claimed()))))
}

// Unclaimed reports whether the spec has a name that is new.
func (s *State) Unclaimed() bool { return len(s.Hostnames()) > len(s.Claimed()) }
