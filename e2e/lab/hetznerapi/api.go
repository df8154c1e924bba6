// Package hetznerapi is the lab's Hetzner Cloud API: as strict as the real one,
// in front of whatever machines a Backend runs. It serves /v1/, and under
// /_lab/ the counters and faults that Client reaches.
package hetznerapi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	maxBody        = 1 << 20
	readOnlyPrefix = "read-only-"
)

// Server is the API. One lock covers all its records; only actions run outside it.
type Server struct {
	backend Backend
	mux     *http.ServeMux

	// lifetime bounds actions, which outlive the requests that start them.
	lifetime context.Context
	stop     context.CancelFunc
	working  sync.WaitGroup

	mu       sync.Mutex
	projects map[string]*project // by token
	lastID   int64
	faults   faults
	counts   Counts
}

// New returns an API with an empty project for each token.
func New(b Backend, o Options) *Server {
	s := &Server{backend: b, mux: http.NewServeMux(), projects: map[string]*project{}, lastID: 1000}
	s.lifetime, s.stop = context.WithCancel(context.Background())
	for _, token := range o.Tokens {
		s.projects[token] = newProject()
	}
	for pattern, h := range s.routes() {
		method, path, _ := strings.Cut(pattern, " ")
		s.mux.Handle(method+" /v1"+path, s.serve(h))
	}
	s.mux.Handle("/v1/", s.serve(func(*call) (reply, error) { return reply{}, notFound("route") }))
	s.mountLab()
	return s
}

// ReadOnly returns the token that reads token's project and may not change it.
func ReadOnly(token string) string { return readOnlyPrefix + token }

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Close cancels the running actions and waits for them. Machines are left as
// they are. Call it once no more requests arrive.
func (s *Server) Close() {
	s.stop()
	s.working.Wait()
}

// A handler runs under the lock, after authentication.
type handler func(*call) (reply, error)

type call struct {
	*project
	request *http.Request
	body    []byte
}

type reply struct {
	status int
	body   any
}

func ok(body any) (reply, error)      { return reply{http.StatusOK, body}, nil }
func created(body any) (reply, error) { return reply{http.StatusCreated, body}, nil }
func noContent() (reply, error)       { return reply{status: http.StatusNoContent}, nil }

func (c *call) decode(into any) error {
	if err := json.Unmarshal(c.body, into); err != nil {
		return fail("json_error", "invalid JSON: %v", err)
	}
	return nil
}

func (s *Server) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if err != nil {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		fault := s.arrive(r)
		if !sleep(r.Context(), fault.Delay) {
			return
		}
		status, encoded := s.answer(h, &call{request: r, body: body}, w.Header(), fault.Code)
		if fault.Lose {
			panic(http.ErrAbortHandler) // how net/http is told to drop the connection
		}
		if encoded != nil {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(status)
		_, _ = w.Write(encoded) // a client that has left needs no answer
	}
}

// answer encodes under the lock too, because replies share memory with records.
func (s *Server) answer(h handler, c *call, header http.Header, injected string) (int, []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var out reply
	err := s.admit(c, header, injected)
	if err == nil {
		out, err = h(c)
	}
	if err != nil {
		out = errorReply(err)
	}
	if out.body == nil {
		return out.status, nil
	}
	encoded, err := json.Marshal(out.body)
	if err != nil {
		return http.StatusInternalServerError, nil
	}
	return out.status, encoded
}

func (s *Server) admit(c *call, header http.Header, injected string) error {
	token, bearer := strings.CutPrefix(c.request.Header.Get("Authorization"), "Bearer ")
	token, readOnly := strings.CutPrefix(token, readOnlyPrefix)
	if c.project = s.projects[token]; !bearer || c.project == nil {
		return fail("unauthorized", "unable to authenticate")
	}
	switch {
	case !c.allowance.spend(time.Now(), header):
		return fail("rate_limit_exceeded", "limit of %d requests per hour reached", rateLimit)
	case injected != "":
		return fail(injected, "injected fault")
	case readOnly && c.request.Method != http.MethodGet:
		return fail("forbidden", "not allowed because token is readonly")
	}
	return nil
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
