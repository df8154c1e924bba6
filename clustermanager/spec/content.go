package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const maxAsset = 16 << 20

var errLargeAsset = errors.New("larger than the limit of 16 MiB")

// Secret is a reference to a value that must not be stored.
type Secret struct {
	FromEnv  string `json:"fromEnv,omitempty"`
	FromFile string `json:"fromFile,omitempty"`
}

// Content is text written in place, as a plain string, or a reference like a
// Secret. What a reference brings is treated as secret.
type Content struct {
	Text string
	Secret
}

// IsSecret reports whether the content is a reference.
func (c Content) IsSecret() bool { return c.Secret != Secret{} }

// IsZero reports whether there is neither text nor a reference. As a file's
// content, that is an empty file.
func (c Content) IsZero() bool { return c == Content{} }

// MarshalJSON writes a string or a reference.
func (c Content) MarshalJSON() ([]byte, error) {
	if c.IsSecret() {
		return json.Marshal(c.Secret)
	}
	return json.Marshal(c.Text)
}

// UnmarshalJSON reads a string or a reference.
func (c *Content) UnmarshalJSON(data []byte) error {
	*c = Content{}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return json.Unmarshal(data, &c.Secret)
	}
	return json.Unmarshal(data, &c.Text)
}

// Read returns the text, or the exact bytes that the reference names.
func (c Content) Read() ([]byte, error) {
	if c.IsSecret() {
		return c.fetch()
	}
	if len(c.Text) > maxAsset {
		return nil, errLargeAsset
	}
	return []byte(c.Text), nil
}

// Read returns the value without the byte order mark and the last newline that
// editors add. The zero Secret gives nil.
func (s Secret) Read() ([]byte, error) {
	if s == (Secret{}) {
		return nil, nil
	}
	raw, err := s.fetch()
	if err != nil {
		return nil, err
	}
	return s.trim(raw)
}

func (s Secret) trim(raw []byte) ([]byte, error) {
	value, err := toUTF8(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.origin(), err)
	}
	if line, ok := bytes.CutSuffix(value, []byte("\n")); ok {
		value = bytes.TrimSuffix(line, []byte("\r"))
	}
	if len(value) == 0 {
		return nil, fmt.Errorf("%s is empty", s.origin())
	}
	return value, nil
}

func (s Secret) origin() string {
	if s.FromEnv != "" {
		return "environment variable " + s.FromEnv
	}
	return "file " + strconv.Quote(s.FromFile)
}

func (s Secret) fetch() ([]byte, error) {
	if s.FromEnv != "" {
		value, ok := os.LookupEnv(s.FromEnv)
		switch {
		case !ok:
			return nil, fmt.Errorf("%s is not set", s.origin())
		case value == "":
			// CI systems set a secret that they do not have to the empty string.
			return nil, fmt.Errorf("%s is empty", s.origin())
		}
		return []byte(value), nil
	}
	name, err := expandHome(s.FromFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.origin(), err)
	}
	data, err := readUpTo(name, maxAsset+1)
	if err == nil && len(data) > maxAsset {
		err = errLargeAsset
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.origin(), err)
	}
	return data, nil
}

func inHome(name string) bool { return name == "~" || strings.HasPrefix(name, "~/") }

func expandHome(name string) (string, error) {
	if !inHome(name) {
		return name, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, name[1:]), err
}

// readUpTo reads the start of a file. Its error leaves naming the file to the caller.
func readUpTo(name string, limit int64) (data []byte, err error) {
	f, err := os.Open(name)
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(f, limit))
		err = errors.Join(err, f.Close())
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return data, err
}
