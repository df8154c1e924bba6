package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"
)

// Shell runs command, or the login shell if it is empty, as the login user and
// the way ssh would. When in is a terminal, so is the remote end.
func (h *Host) Shell(ctx context.Context, command string, in io.Reader, out, errOut io.Writer) (exitCode int, err error) {
	var l *link
	s, err := withLink(ctx, h, func(current *link) (*session, error) {
		l = current
		return l.session(ctx)
	})
	if err != nil {
		return 0, err
	}
	defer s.release()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	if terminal, ok := asTerminal(in); ok {
		// Windows knows the size only of the output.
		screen, ok := asTerminal(out)
		if !ok {
			screen = terminal
		}
		if err := requestTerminal(ctx, s, screen); err != nil {
			return 0, l.blame(ctx, fmt.Errorf("open a terminal on the node: %w", err))
		}
		state, rawErr := term.MakeRaw(terminal)
		if rawErr != nil {
			return 0, fmt.Errorf("put the terminal in raw mode: %w", rawErr)
		}
		defer func() { err = errors.Join(err, term.Restore(terminal, state)) }()
	}

	turn := make(chan struct{}, 1)
	s.Stdin, s.Stdout, s.Stderr = in, sharedWriter{out, turn, ctx.Done()}, sharedWriter{errOut, turn, ctx.Done()}
	err = do(ctx, func() error {
		if command != "" {
			return s.Run(command)
		}
		if err := s.Shell(); err != nil {
			return err
		}
		return s.Wait()
	})
	// Let a write that is under way finish, unless it is stuck, and allow no more.
	select {
	case turn <- struct{}{}:
	case <-time.After(h.dialer.timing.poll):
	}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), nil
	}
	if err != nil {
		return 0, l.blame(ctx, err)
	}
	return 0, nil
}

func asTerminal(stream any) (fd int, ok bool) {
	f, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(f.Fd()), term.IsTerminal(int(f.Fd()))
}

// requestTerminal gets a remote terminal and keeps it the size of screen. It
// polls, because Windows has no SIGWINCH.
func requestTerminal(ctx context.Context, s *session, screen int) error {
	size := func() (width, height int) {
		width, height, err := term.GetSize(screen)
		if err != nil || width == 0 {
			return 80, 24
		}
		return width, height
	}
	width, height := size()
	if err := do(ctx, func() error {
		return s.RequestPty(cmp.Or(os.Getenv("TERM"), "xterm"), height, width, nil)
	}); err != nil {
		return err
	}
	go func() {
		for sleep(ctx, 200*time.Millisecond) == nil {
			if w, h := size(); w != width || h != height {
				if width, height = w, h; s.WindowChange(height, width) != nil {
					return
				}
			}
		}
	}()
	return nil
}

// sharedWriter lets stdout and stderr be one writer, and falls silent when done.
type sharedWriter struct {
	writer io.Writer
	turn   chan struct{}
	done   <-chan struct{}
}

func (w sharedWriter) Write(p []byte) (int, error) {
	if w.writer == nil {
		return len(p), nil
	}
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
		return w.writer.Write(p)
	case <-w.done:
		return 0, context.Canceled
	}
}
