package state

// Restore is the way back from a backup.
type Restore struct {
	// Backup names it, and Attempt this use of it.
	Backup  string `json:"backup"`
	Attempt string `json:"attempt"`
	// Swapped is set once every member holds its data.
	Swapped bool `json:"swapped,omitempty"`
	// Volumes names those that have yet to be brought back. With OnlyLost, those that still have data stay as they are.
	Volumes  []string `json:"volumes,omitempty"`
	OnlyLost bool     `json:"onlyLost,omitempty"`
}

// HasVolumes reports whether a restore, which may be nil, has any left to bring back.
func (r *Restore) HasVolumes() bool { return r != nil && len(r.Volumes) > 0 }

// NeedsBackup reports whether a restore, which may be nil, cannot go on without its file.
func (r *Restore) NeedsBackup() bool { return r != nil && !r.Swapped || r.HasVolumes() }
