package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

var errClosed = errors.New("the SSH connection was closed by hk")

// Host is one machine, and the connection to it when there is one.
type Host struct {
	dialer *Dialer
	target Target
	route  func() (*route, error)
	// onward bounds the dials through a bastion, and is nil for a node.
	onward *semaphore.Weighted

	mu      sync.Mutex
	attempt *attempt
	closed  bool
}

// attempt is one dial, shared by all who need the host meanwhile, so that they
// neither queue up for a timeout each nor each add a failed login.
type attempt struct {
	cancel context.CancelFunc
	done   chan struct{}

	link  *link
	err   error
	ended time.Time
}

// dialError is a failed dial that is worth repeating after a pause.
type dialError struct {
	err   error
	pause time.Duration
}

func (e *dialError) Error() string { return e.err.Error() }
func (e *dialError) Unwrap() error { return e.err }

// Connect makes one bounded attempt to log in, unless already connected.
func (h *Host) Connect(ctx context.Context) error {
	_, err := h.connect(ctx)
	return err
}

// Await connects to a server that may still be booting, and tries until ctx
// ends. A wrong host key or a refused login may mean that cloud-init has not
// finished, so those get two minutes. say, which may be nil, is told each new
// reason for waiting.
func (h *Host) Await(ctx context.Context, say func(string)) error {
	var (
		last, refusal error
		refusedAt     time.Time
	)
	for {
		err := h.Connect(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		failure, ok := errors.AsType[*dialError](err)
		if !ok {
			return err
		}
		if errors.Is(err, ErrHostKey) || errors.Is(err, ErrLogin) {
			if refusal == nil {
				refusedAt = time.Now()
			}
			refusal = err
			if time.Since(refusedAt) >= h.dialer.timing.refusals {
				return err
			}
		}
		if say != nil && (last == nil || last.Error() != err.Error()) {
			say("waiting for SSH: " + err.Error())
		}
		last = err
		if sleep(ctx, failure.pause) != nil {
			break
		}
	}
	if refusal != nil {
		last = refusal
	}
	if last == nil {
		return fmt.Errorf("waiting for SSH: %w", ctx.Err())
	}
	return fmt.Errorf("waiting for SSH: %w; last error: %w", ctx.Err(), last)
}

// Resolved returns the host and port after ~/.ssh/config has had its say.
func (h *Host) Resolved() (host string, port int) {
	// Connect reports a route that cannot be used. Its first hop is still known.
	r, _ := h.route()
	return r.host, r.port
}

func (h *Host) connect(ctx context.Context) (*link, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	h.mu.Lock()
	if h.closed {
		h.mu.Unlock()
		return nil, errClosed
	}
	if h.attempt == nil || h.spent(h.attempt) {
		h.attempt = h.start(ctx)
	}
	a := h.attempt
	h.mu.Unlock()

	select {
	case <-a.done:
		return a.link, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// spent reports whether a new dial is due.
func (h *Host) spent(a *attempt) bool {
	if !isDone(a.done) {
		return false
	}
	if a.err == nil {
		return isDone(a.link.dead)
	}
	// Every node behind a bastion retries on its own clock. Together they must
	// not knock faster than one would.
	if failure, ok := errors.AsType[*dialError](a.err); ok && h.onward != nil {
		return time.Since(a.ended) >= failure.pause
	}
	return true
}

// start dials in the background. The dial outlives the caller that began it,
// because others may have joined it.
func (h *Host) start(ctx context.Context) *attempt {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	a := &attempt{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer cancel()
		l, err := h.dial(ctx)
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.closed {
			if l != nil {
				l.close()
			}
			l, err = nil, errClosed
		}
		a.link, a.err, a.ended = l, err, time.Now()
		close(a.done)
	}()
	return a
}

func (h *Host) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	if a := h.attempt; a != nil {
		a.cancel()
		if a.link != nil {
			a.link.close()
		}
	}
}

// withLink calls use, and once more on a new connection if the first was dead.
func withLink[T any](ctx context.Context, h *Host, use func(*link) (T, error)) (result T, err error) {
	l, err := h.connect(ctx)
	if err != nil {
		return result, err
	}
	if result, err = use(l); !errors.Is(err, errDropped) {
		return result, err
	}
	l, dialErr := h.connect(ctx)
	if dialErr != nil {
		return result, fmt.Errorf("%w, and then: %w", err, dialErr)
	}
	return use(l)
}
