package remote

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/pkg/sftp"

	"golang.org/x/sync/semaphore"
)

// errNoSFTP says that an upload failed before it read any of its content.
var errNoSFTP = errors.New("SFTP is not available")

// staging is what the uploads over one link share.
type staging struct {
	// turn is held while the folder or the SFTP session is set up. It guards dir.
	turn *semaphore.Weighted
	dir  string

	mu          sync.Mutex
	client      *sftp.Client
	release     func()
	users       int
	unavailable bool
}

func (s *staging) off() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unavailable
}

// closeIdle gives up an unused SFTP session, for an sshd that allows few.
func (s *staging) closeIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil && s.users == 0 {
		s.release()
		s.client = nil
	}
}

func (s *staging) borrow() *sftp.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		s.users++
	}
	return s.client
}

func (s *staging) giveBack() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users--
}

func (l *link) upload(ctx context.Context, path string, content io.Reader) error {
	client, err := l.borrowSFTP(ctx)
	if err != nil {
		return err
	}
	defer l.staging.giveBack()
	err = do(ctx, func() error {
		f, err := client.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
		if err != nil {
			// The server may be read-only, or confined to another folder.
			return errNoSFTP
		}
		if err = f.Chmod(0o600); err == nil {
			_, err = f.ReadFromWithConcurrency(untilDone{content, ctx.Done()}, 0)
		}
		if err = errors.Join(err, f.Close()); err != nil {
			// What stays is swept up with the other leftovers.
			_ = client.Remove(path)
		}
		return err
	})
	if err != nil {
		return l.blame(ctx, err)
	}
	return nil
}

func (l *link) borrowSFTP(ctx context.Context) (*sftp.Client, error) {
	s := &l.staging
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	if s.off() {
		return nil, errNoSFTP
	}
	if client := s.borrow(); client != nil {
		return client, nil
	}

	session, err := l.session(ctx)
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, l.timing.handshake)
	defer cancel()
	client, err := interruptible(bounded, func() (*sftp.Client, error) { return startSFTP(session) }, nil)
	if err != nil {
		session.release()
		err = l.blame(ctx, errNoSFTP)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.unavailable = errors.Is(err, errNoSFTP)
		return nil, err
	}
	s.client, s.release, s.users = client, session.release, 1
	return client, nil
}

// startSFTP fails where SFTP is off, and where the login prints into its stream.
func startSFTP(s *session) (*sftp.Client, error) {
	stdin, inErr := s.StdinPipe()
	stdout, outErr := s.StdoutPipe()
	if err := errors.Join(inErr, outErr, s.RequestSubsystem("sftp")); err != nil {
		return nil, err
	}
	return sftp.NewClientPipe(stdout, stdin)
}

// untilDone ends an upload that nobody waits for any more.
type untilDone struct {
	reader io.Reader
	done   <-chan struct{}
}

func (u untilDone) Read(p []byte) (int, error) {
	if isDone(u.done) {
		return 0, context.Canceled
	}
	return u.reader.Read(p)
}
