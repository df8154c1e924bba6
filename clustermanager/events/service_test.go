package events

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func finish(t *testing.T, s *Service, stream <-chan Event) []Event {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	var all []Event
	for e := range stream {
		all = append(all, e)
	}
	return all
}

func TestSubscribersSeeOneOrder(t *testing.T) {
	s := NewService()
	first, second := s.Subscribe(), s.Subscribe()
	var wg sync.WaitGroup
	for node := range 8 {
		wg.Go(func() {
			for step := range 100 {
				s.Publish(Event{Node: strconv.Itoa(node), Step: strconv.Itoa(step), Status: Done})
			}
		})
	}
	wg.Wait()
	a, b := finish(t, s, first), finish(t, s, second)
	if len(a) != 800 || !slices.EqualFunc(a, b, func(x, y Event) bool { return x.stepID() == y.stepID() }) {
		t.Fatalf("got %d and %d events, or two orders", len(a), len(b))
	}
	next := map[string]int{}
	for _, e := range a {
		if e.Step != strconv.Itoa(next[e.Node]) || e.Time.IsZero() {
			t.Fatalf("out of order or unstamped: %+v", e)
		}
		next[e.Node]++
	}
}

func TestStalledReadersHoldUpNothing(t *testing.T) {
	const lines = 20000
	s := NewService()
	stream := s.Subscribe()
	logReader, logWriter := io.Pipe()
	s.Record(logWriter)
	for i := range lines {
		text := strconv.Itoa(i)
		s.Publish(Event{Step: "join", Status: Output, Message: strings.Repeat("x", 200) + text})
		s.Publish(Event{Step: "join", Status: Waiting, Message: text})
		s.Publish(Event{Step: text, Status: Done})
	}
	log := make(chan string)
	go func() {
		data, _ := io.ReadAll(logReader)
		log <- string(data)
	}()

	count, last := map[Status]int{}, map[Status]string{}
	for _, e := range finish(t, s, stream) {
		count[e.Status]++
		last[e.Status] = e.Message
	}
	if count[Done] != lines {
		t.Errorf("%d of %d outcomes arrived", count[Done], lines)
	}
	for _, status := range []Status{Output, Waiting} {
		if count[status] > lines/2 || !strings.HasSuffix(last[status], strconv.Itoa(lines-1)) {
			t.Errorf("%s: %d were kept, the last being %q", status, count[status], last[status])
		}
	}
	if err := logWriter.Close(); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(<-log, "\n"); got != 3*lines {
		t.Errorf("the log has %d lines, want %d", got, 3*lines)
	}
}

func TestLogHasOneLinePerEvent(t *testing.T) {
	s := NewService()
	var log strings.Builder
	s.Record(&log)
	s.Hide("canary")
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	s.Publish(Event{Time: at, Node: "m1", Status: Described, Roles: []string{"master", "etcd"}, Address: "192.0.2.1"})
	s.Publish(Event{Time: at, Step: "dns", Status: Failed, Message: "exit 1\nbad canary"})
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	want := `2026-01-02T03:04:05.000Z described m1: master,etcd 192.0.2.1
2026-01-02T03:04:05.000Z failed    cluster: dns: exit 1\nbad [redacted]
`
	if log.String() != want {
		t.Errorf("got\n%swant\n%s", &log, want)
	}
}

func TestCloseReportsAFailedLogEachTime(t *testing.T) {
	s := NewService()
	reader, writer := io.Pipe()
	full := errors.New("disk full")
	reader.CloseWithError(full)
	s.Record(writer)
	s.Publish(Event{Status: Info})
	s.Publish(Event{Status: Info})
	for range 2 {
		if err := s.Close(); !errors.Is(err, full) {
			t.Errorf("Close() = %v", err)
		}
	}
}

func TestNothingArrivesAfterClose(t *testing.T) {
	s := NewService()
	early := s.Subscribe()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	late := s.Subscribe()
	s.Publish(Event{Status: Info})
	if got := append(finish(t, s, early), finish(t, s, late)...); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}
