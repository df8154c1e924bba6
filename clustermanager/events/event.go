// Package events carries what a run does to whoever shows or records it.
package events

import "time"

// Status says what an event reports.
type Status string

// Every step of a run is first Planned, before any is Started, and ends as
// exactly one of Done, Failed and Skipped.
const (
	Planned Status = "planned"
	Started Status = "started"
	// Waiting names what a step waits for, and the last error.
	Waiting Status = "waiting"
	// Output is one line from the node. It is the only status that a slow
	// subscriber may miss.
	Output Status = "output"
	Done   Status = "done"
	Failed Status = "failed"
	// Skipped ends a step that never started: one that it needs failed, or the
	// run was interrupted. It also ends one that is left to the next round.
	Skipped Status = "skipped"
	// Info and Warning belong to no step's life, and the user should see them.
	Info    Status = "info"
	Warning Status = "warning"
	// Described tells a node's Roles and Address, again whenever they change.
	Described Status = "described"
)

// Event is one thing that happened. Its JSON form is the line that -o json prints.
type Event struct {
	Time time.Time `json:"time"`
	// Node is empty for what concerns the whole cluster.
	Node string `json:"node,omitempty"`
	// Step is unique within its node. Several of a node's steps can run at once.
	Step    string `json:"step,omitempty"`
	Status  Status `json:"status"`
	Message string `json:"message,omitempty"`

	Roles   []string `json:"roles,omitempty"`
	Address string   `json:"address,omitempty"`
}
