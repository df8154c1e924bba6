package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"
)

// ErrMissing says that the server answered, and has no such file.
var ErrMissing = errors.New("404 Not Found")

// Open fetches a file from the operator's machine.
func Open(ctx context.Context, url string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s: %w", url, ErrMissing)
	}
	return nil, fmt.Errorf("%s: %s", url, response.Status)
}

// FetchSums returns the checksum file that stands beside f.
func (f File) FetchSums(ctx context.Context, mirror string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	body, err := Open(ctx, Mirrored(mirror, f.SumURL))
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(io.LimitReader(body, 1<<20))
}

// Sum finds f's SHA-256 in a checksum file: a bare digest, or lines of digest
// and name, which may be wrapped in a PGP signature.
func (f File) Sum(sums []byte) (string, error) {
	for line := range strings.Lines(string(sums)) {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		digest, err := hex.DecodeString(fields[0])
		if err != nil || len(digest) != sha256.Size {
			continue
		}
		if len(fields) == 1 || path.Base(strings.TrimPrefix(fields[1], "*")) == path.Base(f.URL) {
			return hex.EncodeToString(digest), nil
		}
	}
	return "", fmt.Errorf("%s has no checksum for %s", f.SumURL, path.Base(f.URL))
}
