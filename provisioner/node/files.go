package node

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// What the files script reads at a time, and its exit code for a file that is not there.
const (
	partSize = 8 << 20
	noInput  = 66
)

// Reader reads a large file of root's in parts, so that it needs no SFTP and outlasts a dropped connection.
type Reader struct {
	// Size is how much has been fetched.
	Size  int64
	fetch func(part int64) ([]byte, error)
	held  []byte
	ended bool
}

// Open returns a Reader. A missing file shows at the first read, as fs.ErrNotExist.
func (n Node) Open(ctx context.Context, path string) *Reader {
	return &Reader{fetch: func(part int64) ([]byte, error) {
		out, err := n.Run(ctx, Script{Text: scripts.Files, Args: []string{"part", path, strconv.FormatInt(part, 10)}})
		if exit, ok := errors.AsType[*remote.ExitError](err); ok && exit.Code == noInput {
			err = fs.ErrNotExist
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		return base64.StdEncoding.AppendDecode(nil, out)
	}}
}

func (r *Reader) Read(p []byte) (n int, err error) {
	if len(r.held) == 0 && !r.ended {
		if r.held, err = r.fetch(r.Size / partSize); err != nil {
			return 0, err
		}
		r.Size, r.ended = r.Size+int64(len(r.held)), len(r.held) < partSize
	}
	if len(r.held) == 0 {
		return 0, io.EOF
	}
	n = copy(p, r.held)
	r.held = r.held[n:]
	return n, nil
}

// Sizes returns those of a folder's files, by name.
func (n Node) Sizes(ctx context.Context, folder string) (map[string]int64, error) {
	out, err := n.Run(ctx, Script{Text: scripts.Files, Args: []string{"list", folder}})
	sizes := map[string]int64{}
	for line := range strings.Lines(string(out)) {
		size, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		sizes[name] = int64(number(size))
	}
	return sizes, err
}

// Remove deletes a file.
func (n Node) Remove(ctx context.Context, path string) error {
	return n.Do(ctx, Script{Text: scripts.Files, Args: []string{"remove", path}})
}
