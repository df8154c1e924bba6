package openstackapi

import (
	"net/http"
	"path"
	"slices"
	"strings"
)

// Fault disturbs requests. Each request meets the oldest fault that matches it.
type Fault struct {
	// Request is a pattern for path.Match, like "POST /compute/v2.1/servers". Empty matches every request.
	Request string `json:"request,omitempty"`
	// After is how many matching requests pass first.
	After int `json:"after,omitempty"`
	// Times is how many are then disturbed. Zero means all, until a reset.
	Times int `json:"times,omitempty"`
	// Status is answered in place of doing the work.
	Status int `json:"status,omitempty"`
	// Lose drops the connection after the work is done.
	Lose bool `json:"lose,omitempty"`
}

// Counts are the requests since the API started, refused ones included. Asking for a token is not a write.
type Counts struct {
	Total  int `json:"total"`
	Writes int `json:"writes"`
}

// faults is all that is wrong with the cloud. Its zero value is a healthy one.
type faults struct {
	requests            []*Fault
	quota               *int
	pageCap, failBuilds int
}

// arrive counts a request, and returns the fault that it meets, if any.
func (s *Server) arrive(r *http.Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts.Total++
	if r.Method != http.MethodGet && r.Method != http.MethodHead && r.URL.Path != tokensPath {
		s.counts.Writes++
	}
	for i, f := range s.faults.requests {
		if matched, _ := path.Match(f.Request, r.Method+" "+r.URL.Path); f.Request != "" && !matched {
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
		return invalid("%q is not a method and a path", fault.Request)
	}
	if fault.Status == 0 && !fault.Lose || fault.Status != 0 && (fault.Status < 400 || fault.Status > 599) {
		return invalid("a fault needs an error status or a lost reply")
	}
	f.requests = append(f.requests, &fault)
	return nil
}
