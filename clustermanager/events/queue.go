package events

import (
	"container/list"
	"math"
	"sync"
)

const (
	// subscriberBacklog is how many bytes of Output wait for one subscriber.
	subscriberBacklog = 4 << 20
	unlimited         = math.MaxInt
	// eventOverhead is roughly what a queued event takes beside its message.
	eventOverhead = 256
)

// queue stands between publishers, who never wait, and one reader.
type queue struct {
	limit int

	mu     sync.Mutex
	ready  *sync.Cond
	closed bool
	events list.List
	bytes  int
	// output and waits point into events, at what may be dropped.
	output      []*list.Element
	outputBytes int
	waits       map[stepID]*list.Element
}

func newQueue(limit int) *queue {
	q := &queue{limit: limit, waits: map[stepID]*list.Element{}}
	q.ready = sync.NewCond(&q.mu)
	return q
}

func (q *queue) push(e Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.ready.Signal()

	added := q.events.PushBack(e)
	q.bytes += e.size()
	if e.Status == Waiting {
		if superseded := q.waits[e.stepID()]; superseded != nil && q.bytes > q.limit {
			q.remove(superseded)
		}
		q.waits[e.stepID()] = added
	}
	if e.Status == Output {
		q.output = append(q.output, added)
		q.outputBytes += e.size()
		// The oldest lines go, since the last ones explain a failure.
		for q.outputBytes > q.limit && len(q.output) > 1 {
			q.remove(q.output[0])
		}
	}
}

// pop waits for the next event. It returns false once the queue is closed and empty.
func (q *queue) pop() (Event, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.events.Len() == 0 {
		if q.closed {
			return Event{}, false
		}
		q.ready.Wait()
	}
	return q.remove(q.events.Front()), true
}

// remove takes an event out. If it is Output, it must be the oldest Output.
func (q *queue) remove(element *list.Element) Event {
	e := q.events.Remove(element).(Event)
	q.bytes -= e.size()
	if e.Status == Output {
		q.output[0] = nil
		q.output = q.output[1:]
		q.outputBytes -= e.size()
	}
	if q.waits[e.stepID()] == element {
		delete(q.waits, e.stepID())
	}
	return e
}

func (q *queue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.events.Len() == 0
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.ready.Signal()
}

func (e Event) size() int { return eventOverhead + len(e.Message) }
