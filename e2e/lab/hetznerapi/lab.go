package hetznerapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// mountLab adds the routes that Client calls. They need no token and are not counted.
func (s *Server) mountLab() {
	ask(s, "counts", func(struct{}) (Counts, error) { return s.counts, nil })
	ask(s, "user-data", s.userData)

	tell(s, "inject", s.faults.inject)
	tell(s, "sell-out", s.faults.sellOut)
	tell(s, "retire", s.faults.retire)
	set(s, "withdraw-image", func(name string) { s.faults.withdrawn = append(s.faults.withdrawn, name) })
	set(s, "age-servers", func(by time.Duration) {
		for _, p := range s.projects {
			for _, srv := range p.servers {
				srv.created = srv.created.Add(-by)
			}
		}
	})
	set(s, "quota", func(n int) { s.faults.quota = &n })
	set(s, "page-cap", func(n int) { s.faults.pageCap = n })
	set(s, "hold-firewalls", func(n int) { s.faults.firewallHolds = n })
	set(s, "slow-actions", func(d time.Duration) { s.faults.actionDelay = d })
	set(s, "fail-create", func(f CreateFailure) { s.faults.createFailures = append(s.faults.createFailures, f) })
	set(s, "rate-remaining", s.setAllowance)
	set(s, "reset", func(struct{}) {
		s.faults = faults{}
		s.setAllowance(rateLimit)
	})
}

func (s *Server) setAllowance(remaining int) {
	for _, p := range s.projects {
		p.allowance.full = time.Now().Add(time.Duration(rateLimit-max(0, remaining)) * time.Second)
	}
}

func (s *Server) userData(name string) (string, error) {
	for _, p := range s.projects {
		for _, srv := range p.servers {
			if srv.name == name {
				return srv.host.UserData, nil
			}
		}
	}
	return "", fmt.Errorf("no server is named %q", name)
}

// ask serves do, under the lock, as a POST with JSON each way.
func ask[In, Out any](s *Server, name string, do func(In) (Out, error)) {
	s.mux.HandleFunc("POST /_lab/"+name, func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		out, err := do(in)
		s.mu.Unlock()
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(out) // a client that has left needs no answer
	})
}

func tell[In any](s *Server, name string, do func(In) error) {
	ask(s, name, func(in In) (struct{}, error) { return struct{}{}, do(in) })
}

func set[In any](s *Server, name string, do func(In)) {
	tell(s, name, func(in In) error {
		do(in)
		return nil
	})
}
