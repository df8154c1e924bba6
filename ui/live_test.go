package ui

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hk/hk/clustermanager/events"
)

// afterScreen returns what stays in the terminal.
func afterScreen(t *testing.T, out string) string {
	t.Helper()
	_, rest, left := strings.Cut(out, "\x1b[?1049l")
	if !left {
		t.Fatalf("the alternate screen was not left: %q", out)
	}
	return rest
}

func TestLiveEndsWithASummary(t *testing.T) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = null.Close() }()
	var out strings.Builder
	stream := streamOf(eventAt(0, "m1", "join", events.Started, ""), eventAt(3, "m1", "join", events.Done, ""), eventAt(3, "", "", events.Warning, "mind this"))
	if err := Live("Creating shop", stream, null, &out, func() { t.Error("interrupted") }); err != nil {
		t.Fatal(err)
	}
	expectShown(t, afterScreen(t, out.String()), "1/1 steps", "✓ m1 done", "! mind this")
}

func TestLiveCtrlCWaitsForTheRun(t *testing.T) {
	stream := make(chan events.Event, 1)
	var out strings.Builder
	err := Live("Creating shop", stream, strings.NewReader("\x03"), &out, func() {
		stream <- eventAt(0, "m1", "join", events.Skipped, "")
		close(stream)
	})
	if err != nil {
		t.Fatal(err)
	}
	expectShown(t, out.String(), "stopping")
	expectShown(t, afterScreen(t, out.String()), "m1 1 of 1 skipped")
}

func TestLiveSecondCtrlCLeavesAndDrains(t *testing.T) {
	stream := make(chan events.Event)
	defer close(stream)
	var out strings.Builder
	interrupts := 0
	if err := Live("Creating shop", stream, strings.NewReader("\x03\x03"), &out, func() { interrupts++ }); err != nil {
		t.Fatal(err)
	}
	stream <- eventAt(0, "", "", events.Info, "too late")
	if rest := afterScreen(t, out.String()); interrupts != 1 || strings.Contains(rest, "too late") {
		t.Errorf("%d interrupts, and then %q", interrupts, rest)
	}
}

// watchedWriter calls seen when text is written.
type watchedWriter struct {
	io.Writer
	text string
	seen func()
}

func (w watchedWriter) Write(p []byte) (int, error) {
	if strings.Contains(string(p), w.text) {
		w.seen()
	}
	return w.Writer.Write(p)
}

func TestLiveOutlivesABrokenTerminal(t *testing.T) {
	broken := errors.New("input/output error")
	stream := make(chan events.Event, 1)
	var out strings.Builder
	watched := watchedWriter{&out, "\x1b[?1049l", func() {
		stream <- eventAt(0, "", "", events.Info, "still shown")
		close(stream)
	}}
	if err := Live("Creating shop", stream, iotest.ErrReader(broken), watched, func() { t.Error("interrupted") }); !errors.Is(err, broken) {
		t.Errorf("Live() = %v", err)
	}
	expectShown(t, afterScreen(t, out.String()), "still shown")
}
