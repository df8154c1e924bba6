package ui

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"golang.org/x/term"

	"github.com/hk/hk/clustermanager/events"
)

// frameInterval is how often the screen follows the run. Keys are answered sooner.
const frameInterval = 100 * time.Millisecond

// Live shows a run full screen until the channel closes, and then leaves a
// summary on out.
//
// The first Ctrl-C calls interrupt. The second returns at once, and the rest
// of the channel is discarded in the background. Signals stay the caller's. If
// the terminal fails, the run is shown as by Plain, and the error returned at its end.
func Live(title string, stream <-chan events.Event, in io.Reader, out io.Writer, interrupt func()) error {
	if file, ok := in.(*os.File); ok && !term.IsTerminal(int(file.Fd())) {
		// A redirected stdin holds no keys, and bubbletea cannot poll /dev/null.
		in = nil
	}
	model := newLiveModel(title, newTheme(out), interrupt)
	program := tea.NewProgram(model, tea.WithInput(in), tea.WithOutput(out),
		tea.WithAltScreen(), tea.WithoutSignalHandler(), tea.WithFPS(30))

	var screenErr error
	left := make(chan struct{})
	go func() {
		defer close(left)
		_, screenErr = program.Run()
	}()
	closed := feed(stream, model, program, left)
	program.Quit()
	<-left

	_, err := io.WriteString(out, model.summary())
	switch {
	case screenErr != nil:
		Plain(stream, out, false)
	case !closed:
		go Plain(stream, io.Discard, false)
	}
	if err := errors.Join(screenErr, err); err != nil {
		return fmt.Errorf("show the run: %w", err)
	}
	return nil
}

// feed gives the model each frame's events in one batch, because bubbletea
// renders after every message. It ends when the channel closes, which it
// reports, or when the program has left.
func feed(stream <-chan events.Event, model *liveModel, program *tea.Program, left <-chan struct{}) (closed bool) {
	ticker := time.NewTicker(frameInterval)
	defer ticker.Stop()
	var batch []events.Event
	// The last batch goes in without the program, which may be gone, for the summary.
	defer func() { model.advance(batch, time.Now()) }()
	for {
		select {
		case e, ok := <-stream:
			if !ok {
				return true
			}
			batch = append(batch, e)
		case now := <-ticker.C:
			model.advance(batch, now)
			batch = batch[:0]
			program.Send(redrawMsg{})
		case <-left:
			return false
		}
	}
}
