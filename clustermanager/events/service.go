package events

import (
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

// Service hands each published event to every subscriber and log, all in one
// order. It is safe for concurrent use.
type Service struct {
	mu       sync.Mutex
	closed   bool
	redactor redactor
	// inKey holds the steps whose output is in the middle of a private key.
	inKey  map[stepID]bool
	queues []*queue
	// logs has a function per Record, which waits for that log's end.
	logs []func() error
}

type stepID struct{ node, step string }

func (e Event) stepID() stepID { return stepID{e.Node, e.Step} }

// NewService returns a service that nobody listens to yet.
func NewService() *Service {
	return &Service{inKey: map[stepID]bool{}}
}

// Publish stamps e if it has no time, makes its message safe to show, and
// queues it. It never waits for a subscriber or a log. After Close it does nothing.
func (s *Service) Publish(e Event) {
	e.Message = Printable(e.Message)
	e.Roles = slices.Clone(e.Roles)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	id := e.stepID()
	var inKey bool
	e.Message, inKey = s.redactor.redact(e.Message, e.Status == Output && s.inKey[id])
	switch {
	case e.Status == Output && inKey:
		s.inKey[id] = true
	case e.Status == Output, e.Status == Done, e.Status == Failed:
		delete(s.inKey, id)
	}
	for _, q := range s.queues {
		q.push(e)
	}
}

// Subscribe returns the events published from now on. A subscriber that falls
// far behind loses the oldest Output, and Waiting events that a later one of
// the same step supersedes. The caller must read until the channel closes,
// which it does after Close.
func (s *Service) Subscribe() <-chan Event {
	q := newQueue(subscriberBacklog)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		q.close()
	} else {
		s.queues = append(s.queues, q)
	}
	ch := make(chan Event)
	go func() {
		defer close(ch)
		for e, ok := q.pop(); ok; e, ok = q.pop() {
			ch <- e
		}
	}()
	return ch
}

// Record writes every event from now on to w as text, and drops none. Close
// waits for the last line and reports a failed write; it does not close w.
func (s *Service) Record(w io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	q := newQueue(unlimited)
	result := make(chan error, 1)
	go func() { result <- writeLog(w, q) }()
	s.queues = append(s.queues, q)
	s.logs = append(s.logs, sync.OnceValue(func() error { return <-result }))
}

// Hide makes each secret read [redacted] from now on. So does each longer line
// of a secret that has several, because output arrives a line at a time.
func (s *Service) Hide(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		s.redactor.add(Printable(secret))
	}
}

// Redact treats text as Publish treats a message. It also works after Close.
func (s *Service) Redact(text string) string {
	text = Printable(text)
	s.mu.Lock()
	defer s.mu.Unlock()
	text, _ = s.redactor.redact(text, false)
	return text
}

// Close ends the stream and waits for the logs, but not for subscribers.
// Calling it again gives the same result.
func (s *Service) Close() error {
	s.mu.Lock()
	s.closed = true
	for _, q := range s.queues {
		q.close()
	}
	logs := s.logs
	s.mu.Unlock()

	var errs []error
	for _, wait := range logs {
		errs = append(errs, wait())
	}
	return errors.Join(errs...)
}
