package spec

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// toUTF8 drops a byte order mark, and converts the UTF-16 that PowerShell writes.
func toUTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("holds NUL bytes, as UTF-16 without a byte order mark does: save it as UTF-8")
	}
	return text, err
}

// unixText is text as a Linux program expects it, however it was saved.
func unixText(data []byte) ([]byte, error) {
	data, err := toUTF8(data)
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), err
}
