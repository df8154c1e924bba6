package remote

import (
	"bytes"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText reads a file as an editor on Windows may have saved it.
func readText(file string) ([]byte, error) {
	text, err := os.ReadFile(file)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}
