package hetznerapi

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
)

// Fault disturbs requests. Each request meets the oldest fault that matches it.
type Fault struct {
	// Request is a method and a path beneath /v1, as a pattern for path.Match:
	// "POST /servers", "* /servers/*". Empty matches every request.
	Request string `json:"request,omitempty"`
	// After is how many matching requests pass first.
	After int `json:"after,omitempty"`
	// Times is how many are then disturbed. Zero means all, until a reset.
	Times int `json:"times,omitempty"`

	// Delay passes before the request is looked at.
	Delay time.Duration `json:"delay,omitempty"`
	// Code is answered, with its usual status, in place of doing the work.
	// "rate_limit_exceeded" gives 429.
	Code string `json:"code,omitempty"`
	// Lose drops the connection after the work is done.
	Lose bool `json:"lose,omitempty"`
}

// SoldOut makes a location refuse orders.
type SoldOut struct {
	Location string `json:"location"`
	// Type is the only server type that it refuses, if set.
	Type string `json:"type,omitempty"`
	// Announced also shows in the server types. Otherwise only an order finds out.
	Announced bool `json:"announced,omitempty"`
}

// CreateFailure makes the create action of one server fail.
type CreateFailure struct {
	// Code is the action's error. The default is action_failed.
	Code string `json:"code,omitempty"`
	// Remains leaves the server listed, off and unable to start. Otherwise it vanishes.
	Remains bool `json:"remains,omitempty"`
}

// Counts are the requests to /v1 since the API started, refused ones included.
type Counts struct {
	Total  int `json:"total"`
	Writes int `json:"writes"`
}

// faults is all that is wrong with the cloud, in every project. Its zero value
// is a healthy cloud.
type faults struct {
	requests           []*Fault
	createFailures     []CreateFailure
	soldOut            []SoldOut
	retired, withdrawn []string
	quota              *int
	pageCap            int
	firewallHolds      int
	actionDelay        time.Duration
}

// arrive counts a request, and returns the fault that it meets, if any.
func (s *Server) arrive(r *http.Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts.Total++
	if r.Method != http.MethodGet {
		s.counts.Writes++
	}
	request := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/v1")
	for i, f := range s.faults.requests {
		if matched, err := path.Match(f.Request, request); f.Request != "" && (err != nil || !matched) {
			continue
		}
		if f.After > 0 {
			f.After--
			continue
		}
		if f.Times == 1 {
			s.faults.requests = slices.Delete(s.faults.requests, i, i+1)
		}
		f.Times = max(0, f.Times-1)
		return *f
	}
	return Fault{}
}

func (f *faults) inject(fault Fault) error {
	if _, err := path.Match(fault.Request, ""); err != nil || fault.Request != "" && !strings.Contains(fault.Request, " /") {
		return fmt.Errorf("%q is not a pattern like \"POST /servers\"", fault.Request)
	}
	if fault.Delay <= 0 && fault.Code == "" && !fault.Lose {
		return errors.New("a fault needs a delay, a code or a lost reply")
	}
	f.requests = append(f.requests, &fault)
	return nil
}

func (f *faults) sellOut(s SoldOut) error {
	location, err := findLocation(s.Location)
	if err != nil {
		return fmt.Errorf("no location is named %q", s.Location)
	}
	s.Location = location.Name
	f.soldOut = append(f.soldOut, s)
	return nil
}

// lacks returns the latest fault by which a location refuses a server type.
func (f *faults) lacks(location, serverType string) (SoldOut, bool) {
	for _, s := range slices.Backward(f.soldOut) {
		if s.Location == location && (s.Type == "" || s.Type == serverType) {
			return s, true
		}
	}
	return SoldOut{}, false
}

func (f *faults) retire(name string) error {
	if !slices.ContainsFunc(offers(), func(o offer) bool { return o.name == name }) {
		return fmt.Errorf("no server type is named %q", name)
	}
	f.retired = append(f.retired, name)
	return nil
}

func (f *faults) nextCreateFailure() (CreateFailure, bool) {
	if len(f.createFailures) == 0 {
		return CreateFailure{}, false
	}
	next := f.createFailures[0]
	f.createFailures = f.createFailures[1:]
	return next, true
}

func (f *faults) holdFirewall() bool {
	if f.firewallHolds <= 0 {
		return false
	}
	f.firewallHolds--
	return true
}
