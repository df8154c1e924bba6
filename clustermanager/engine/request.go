package engine

import (
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
)

// Request is what one command asks for.
type Request struct {
	Command state.Command
	// Words are its arguments. Saying the same again resumes an unfinished one.
	Words string
	// Edit, if set, changes the draft. It is not called for a request that is resumed.
	Edit func(w *Draft) error
	// Repeats has Edit called all the same.
	Repeats bool
	// Refusal, if set, says that the arguments are wrong whatever the cluster is like.
	Refusal error
	// File is the cluster file that was given, if any.
	File *spec.Cluster
	// Source is the backup of a restore.
	Source *steps.Source
}

func (r Request) resumes(o *state.Operation) bool {
	return o != nil && o.Kind == r.Command && o.Request == r.Words
}
