package events

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// controlSequence matches ECMA-48's three shapes, in their 7-bit and 8-bit
// forms. A string that lacks its terminator ends with the line, so that it
// cannot swallow the rest of a message.
var controlSequence = regexp.MustCompile(
	`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]?` +
		`|(?:\x1b[\]PX^_]|[\x{90}\x{98}\x{9d}-\x{9f}])[^\a\x1b\x{9c}\n]*` +
		`|\x1b[ -/]*[0-~]`)

// Printable returns text as valid UTF-8 without anything that a terminal would
// act on, apart from newlines and tabs.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if isControl(r) {
			return -1
		}
		return r
	}, controlSequence.ReplaceAllLiteralString(strings.ToValidUTF8(text, "\uFFFD"), ""))
}

func isControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return r != '\n' && r != '\t' && unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
