package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
)

const (
	maxJobName = 200
	// maxSetbacks bounds the attempts that fail although the node answers.
	maxSetbacks = 3
)

var (
	errRebooted = errors.New("the node rebooted while the step ran, so its outcome is unknown; it was not started again")
	errKilled   = errors.New("the step was killed on the node, or /run is full, so its outcome is unknown")
)

// runJob starts a job, and follows that one run over as many connections as it takes.
func (h *Host) runJob(ctx context.Context, c Command) ([]byte, error) {
	r := &request{Command: c, mode: modeStart, runID: rand.Text()}
	for setbacks := 0; ; {
		l, err := h.connect(ctx)
		if err != nil {
			return nil, err
		}
		stdout, err := l.exchange(ctx, r)
		dropped := errors.Is(err, errDropped)
		if !dropped && !errors.Is(err, errCut) {
			return stdout, err
		}
		if r.begun {
			r.mode = modeResume
		}
		if dropped && r.begun {
			setbacks = 0
		} else if setbacks++; setbacks == maxSetbacks {
			return nil, err
		}
		if r.mode == modeResume {
			if err := h.regain(ctx, c.Output); err != nil {
				return nil, err
			}
		}
	}
}

// regain waits for a node on which a job may be running.
func (h *Host) regain(ctx context.Context, say func(string)) error {
	limit := h.dialer.timing.redial
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := h.Await(bounded, say)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w and could not be restored within %s; the step may still be running on the node: %w", errDropped, limit, err)
}
