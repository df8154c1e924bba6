package spec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf16"
)

const byteOrderMark = "\uFEFF"

// toUTF8 drops a byte order mark, and converts the UTF-16 that PowerShell writes.
func toUTF8(data []byte) ([]byte, error) {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		order = binary.BigEndian
	// Without a mark, two ASCII characters give UTF-16 away.
	case len(data) >= 4 && data[0] != 0 && data[1] == 0 && data[2] != 0 && data[3] == 0:
		order = binary.LittleEndian
	case len(data) >= 4 && data[0] == 0 && data[1] != 0 && data[2] == 0 && data[3] != 0:
		order = binary.BigEndian
	}
	if order != nil {
		if len(data)%2 != 0 {
			return nil, errors.New("UTF-16 text ends in the middle of a character")
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	return bytes.TrimPrefix(data, []byte(byteOrderMark)), nil
}

// unixText is text as a Linux program expects it, however it was saved.
func unixText(data []byte) ([]byte, error) {
	data, err := toUTF8(data)
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), err
}
