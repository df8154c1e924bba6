package spec

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Problem is one thing wrong with a cluster file.
type Problem struct {
	// Path is the key, such as pools[1].count. It is empty for the whole file.
	Path string `json:"path,omitempty"`
	// File and Line are set where the cluster came from a file.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	// unread marks a reference that could not be read, as against one whose content is wrong.
	unread bool
}

// String gives "file:line: path: message", without the parts that are unknown.
func (p Problem) String() string {
	var parts []string
	switch {
	case p.File != "" && p.Line > 0:
		parts = append(parts, p.File+":"+strconv.Itoa(p.Line))
	case p.File != "":
		parts = append(parts, p.File)
	}
	if p.Path != "" {
		parts = append(parts, p.Path)
	}
	return escape(strings.Join(append(parts, p.Message), ": "))
}

// Problems is an error that lists everything wrong, a problem a line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func (ps *Problems) addf(at keyPath, format string, args ...any) {
	*ps = append(*ps, at.problem(0, format, args...))
}

// check records err, unless it is nil.
func (ps *Problems) check(at keyPath, err error) {
	if err != nil {
		ps.addf(at, "%v", err)
	}
}

// err keeps an empty list from becoming an error that is not nil.
func (ps Problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// keyPath names a place in the file, as Problem.Path does.
type keyPath string

func (p keyPath) key(name string) keyPath {
	odd := func(r rune) bool { return r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	switch {
	case name == "" || len(name) > maxQuoted || strings.ContainsFunc(name, odd):
		return p + "[" + keyPath(quote(name)) + "]"
	case p == "":
		return keyPath(name)
	}
	return p + "." + keyPath(name)
}

func (p keyPath) index(i int) keyPath { return p + "[" + keyPath(strconv.Itoa(i)) + "]" }

// upwards yields the path, each one above it, and last the empty one.
func (p keyPath) upwards(yield func(keyPath) bool) {
	for yield(p) && p != "" {
		p = p[:max(strings.LastIndexAny(string(p), ".["), 0)]
	}
}

func (p keyPath) problem(line int, format string, args ...any) Problem {
	return Problem{Path: string(p), Line: line, Message: escape(fmt.Sprintf(format, args...))}
}

// maxQuoted is how many bytes of the user's text a message repeats.
const maxQuoted = 100

func quote[S ~string](s S) string {
	if len(s) > maxQuoted {
		return strconv.Quote(strings.ToValidUTF8(string(s[:maxQuoted]), "") + "...")
	}
	return strconv.Quote(string(s))
}

// escape spells out what a terminal would obey instead of showing.
func escape(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// isLine reports whether s is text that fits on one line.
func isLine(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp)
	})
}
