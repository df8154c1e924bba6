package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/hk/hk/scripts/transport"
)

// Stage uploads content to a new file of mode 0600, in a folder that only root
// and the login user can read. A later script must set its owner and move it
// into place. A dropped connection is survived if content is an io.Seeker.
func (h *Host) Stage(ctx context.Context, content io.Reader) (path string, err error) {
	src := &source{reader: content}
	path, err = withLink(ctx, h, func(l *link) (string, error) {
		if src, err = src.again(); err != nil {
			return "", err
		}
		path, err := l.stage(ctx, src)
		if readErr := do(ctx, src.stop); readErr != nil {
			return "", readErr
		}
		return path, err
	})
	if err != nil {
		return "", fmt.Errorf("upload a file: %w", err)
	}
	return path, nil
}

func (l *link) stage(ctx context.Context, content io.Reader) (string, error) {
	name := rand.Text()
	if !l.staging.off() {
		dir, err := l.stagingDir(ctx)
		if err != nil {
			return "", err
		}
		if err := l.upload(ctx, dir+"/"+name, content); !errors.Is(err, errNoSFTP) {
			return dir + "/" + name, err
		}
	}
	// This way also makes the folder again, should it have been removed.
	dir, err := l.exchange(ctx, &request{
		Command: Command{Script: transport.Stage(), Args: []string{name}},
		mode:    modeFeed,
		feed:    content,
	})
	return string(dir) + "/" + name, err
}

// stagingDir makes the staging folder, once a connection.
func (l *link) stagingDir(ctx context.Context) (string, error) {
	s := &l.staging
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer s.turn.Release(1)
	if s.dir == "" {
		dir, err := l.exchange(ctx, &request{Command: Command{Script: transport.Stage()}, mode: modeRun})
		if err != nil {
			return "", err
		}
		s.dir = string(dir)
	}
	return s.dir, nil
}

// source is the content of one try at an upload. It keeps the reader's own
// error, which neither way of uploading can tell from the end of the file.
type source struct {
	mu      sync.Mutex
	reader  io.Reader
	read    int64
	err     error
	stopped bool
}

func (s *source) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return 0, io.ErrClosedPipe
	}
	n, err := s.reader.Read(p)
	s.read += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = fmt.Errorf("read the content: %w", err)
	}
	return n, err
}

// stop takes the reader away from whatever is left of a failed upload. It
// waits for a read that is under way.
func (s *source) stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	return s.err
}

// again returns the content of an unused or stopped source from its start.
func (s *source) again() (*source, error) {
	if s.read > 0 {
		seeker, ok := s.reader.(io.Seeker)
		if !ok {
			return nil, errDropped
		}
		if _, err := seeker.Seek(-s.read, io.SeekCurrent); err != nil {
			return nil, fmt.Errorf("%w, and the content cannot be read again: %w", errDropped, err)
		}
	}
	return &source{reader: s.reader}, nil
}
