package hetzner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
)

const (
	actionsPerRequest = 25
	actionTimeout     = 10 * time.Minute
	fastestPoll       = 100 * time.Millisecond
	slowestPoll       = 2 * time.Second
)

// poller asks after the actions of all waiters together. It has a goroutine
// only while somebody waits.
type poller struct {
	client *hcloud.Client

	mu      sync.Mutex
	watches map[*watch]bool
	stop    context.CancelFunc
}

// watch is one waiter. Only the first of its pending actions is asked after,
// since the others seldom finish before it.
type watch struct {
	pending []*hcloud.Action
	since   time.Time
	news    chan string
	done    chan error
}

// wait returns when all actions have succeeded, or with the first that failed
// as an hcloud.ActionError.
func (p *poller) wait(ctx context.Context, actions ...*hcloud.Action) error {
	w := &watch{since: time.Now(), news: make(chan string, 1), done: make(chan error, 1)}
	for _, a := range actions {
		if a == nil || a.ID == 0 {
			continue
		}
		if err := outcome(a); err != nil {
			return err
		}
		if a.Status != hcloud.ActionStatusSuccess {
			w.pending = append(w.pending, a)
		}
	}
	if len(w.pending) == 0 {
		return nil
	}
	p.add(ctx, w)
	defer p.remove(w)
	for {
		select {
		case message := <-w.news:
			cloud.Sayf(ctx, "%s", message)
		case err := <-w.done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func outcome(a *hcloud.Action) error {
	if err := a.Error(); err != nil {
		return fmt.Errorf("action %s failed at Hetzner: %w", a.Command, err)
	}
	return nil
}

func (p *poller) add(ctx context.Context, w *watch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.watches) == 0 {
		// The first waiter may give up before the others.
		ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
		p.watches = map[*watch]bool{}
		go p.run(ctx, p.watches)
	}
	p.watches[w] = true
}

func (p *poller) remove(w *watch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.watches[w] {
		return
	}
	if delete(p.watches, w); len(p.watches) == 0 {
		p.stop()
	}
}

// run serves one set of watches, which stays empty once it has become so.
func (p *poller) run(ctx context.Context, watches map[*watch]bool) {
	current := func() []*watch {
		p.mu.Lock()
		defer p.mu.Unlock()
		return slices.Collect(maps.Keys(watches))
	}
	for pause := fastestPoll; provisioner.Sleep(ctx, pause) == nil; {
		for due := current(); len(due) > 0; {
			var advanced []*watch
			for batch := range slices.Chunk(due, actionsPerRequest) {
				advanced = append(advanced, p.poll(ctx, batch)...)
			}
			due = advanced
		}
		waiting, longest := current(), time.Duration(0)
		for _, w := range waiting {
			longest = max(longest, time.Since(w.since))
		}
		pause = pollPause(longest, len(waiting))
	}
}

// pollPause grows with the wait so far and with the cost of a round, until
// polling takes no more than the rate limit refills.
func pollPause(waited time.Duration, waiters int) time.Duration {
	requests := (waiters + actionsPerRequest - 1) / actionsPerRequest
	return min(max(waited/5, fastestPoll), slowestPoll) * time.Duration(max(2, requests)) / 2
}

// poll asks once, and returns the watches that have moved on to another action.
func (p *poller) poll(ctx context.Context, batch []*watch) (advanced []*watch) {
	ids := make([]int64, len(batch))
	for i, w := range batch {
		ids[i] = w.pending[0].ID
	}
	ctx = cloud.Telling(ctx, func(message string) {
		for _, w := range batch {
			select {
			case w.news <- message:
			default:
			}
		}
	})
	found, err := cloud.Fetch(ctx, "list actions", func(ctx context.Context) ([]*hcloud.Action, error) {
		actions, _, err := p.client.Action.List(ctx, hcloud.ActionListOpts{ID: ids}) // this route has no pages
		return actions, err
	})
	for _, w := range batch {
		asked := w.pending[0]
		switch i := slices.IndexFunc(found, func(a *hcloud.Action) bool { return a.ID == asked.ID }); {
		case err != nil:
			p.finish(w, err)
		case i < 0:
			p.finish(w, fmt.Errorf("action %s (%d) is unknown to Hetzner", asked.Command, asked.ID))
		case outcome(found[i]) != nil:
			p.finish(w, outcome(found[i]))
		case found[i].Status != hcloud.ActionStatusSuccess:
			if time.Since(w.since) > actionTimeout {
				p.finish(w, fmt.Errorf("gave up after %s waiting for action %s (%d), which is at %d%%",
					actionTimeout, asked.Command, asked.ID, found[i].Progress))
			}
		case len(w.pending) == 1:
			p.finish(w, nil)
		default:
			w.pending, advanced = w.pending[1:], append(advanced, w)
		}
	}
	return advanced
}

func (p *poller) finish(w *watch, err error) {
	p.remove(w)
	w.done <- err
}
