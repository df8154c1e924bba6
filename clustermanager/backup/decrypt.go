package backup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
)

const ageMagic = "age-encryption.org/v1\n"

// source remembers how its reader ended. The layers above it report a broken
// connection, a short file and a damaged one alike.
type source struct {
	ctx    context.Context
	r      io.Reader
	ended  bool
	failed error
}

func (s *source) Read(p []byte) (n int, err error) {
	if err = s.ctx.Err(); err == nil {
		n, err = s.r.Read(p)
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a file that was cut short
		s.ended = true
	} else if err != nil {
		s.failed = err
	}
	return n, err
}

// blame names the cause of an error from age.
func (s *source) blame(err error) error {
	switch {
	case errors.Is(err, ErrWrongKey):
		return err
	case s.ended:
		return ErrTruncated
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// plaintext is a decrypted stream whose errors name their cause.
type plaintext struct {
	r    io.Reader
	from *source
}

func (p plaintext) Read(buffer []byte) (int, error) {
	n, err := p.r.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a file that was cut short
		err = p.from.blame(err)
	}
	return n, err
}

func decrypt(from *source, keys *Keys) (io.Reader, error) {
	buffered := bufio.NewReader(from)
	if start, _ := buffered.Peek(len(ageMagic)); !strings.HasPrefix(ageMagic, string(start)) {
		return nil, fmt.Errorf("%w: it is not encrypted with age", ErrNotBackup)
	}
	r, err := age.Decrypt(buffered, keys)
	if err != nil {
		return nil, from.blame(err)
	}
	return plaintext{r, from}, nil
}
