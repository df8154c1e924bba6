package remote

import (
	"bytes"
	"strings"
)

const (
	maxNoise  = 2 << 10
	maxLine   = 16 << 10
	tailLines = 20
)

// frame picks a command's output from a stream. The runner puts it between two
// marks, each a line of the byte 036, a random token and a word.
type frame struct {
	mark []byte
	body func([]byte)

	pending []byte
	// before is the end of what the login printed ahead of the first mark.
	before []byte
	begun  bool
	// verdict is the word of the closing mark, once that has come.
	verdict string
}

func newFrame(token string, body func([]byte)) *frame {
	return &frame{mark: []byte("\036" + token + " "), body: body}
}

func (f *frame) write(p []byte) {
	if f.verdict != "" {
		return
	}
	f.pending = append(f.pending, p...)
	for f.verdict == "" {
		at := bytes.Index(f.pending, f.mark)
		if at < 0 {
			// Hold back what may be the start of a mark.
			if at = bytes.LastIndexByte(f.pending, f.mark[0]); at < 0 || !bytes.HasPrefix(f.mark, f.pending[at:]) {
				at = len(f.pending)
			}
			f.pass(at)
			return
		}
		f.pass(at)
		word, rest, whole := bytes.Cut(f.pending[len(f.mark):], []byte("\n"))
		if !whole {
			return
		}
		f.pending = rest
		if string(word) == "begin" {
			f.begun = true
		} else {
			f.verdict = string(word)
		}
	}
}

// pass hands on the first n pending bytes.
func (f *frame) pass(n int) {
	if f.begun {
		f.body(f.pending[:n])
	} else {
		f.before = append(f.before, f.pending[:n]...)
		f.before = f.before[max(0, len(f.before)-maxNoise):]
	}
	f.pending = f.pending[n:]
}

func (f *frame) noise() string { return strings.TrimSpace(string(f.before)) }

// lines splits stderr into lines and keeps the last ones. A resumed job sends
// its stderr from the start, so lines that were delivered before are skipped.
type lines struct {
	deliver         func(string)
	partial         []byte
	seen, delivered int
	last            []string
}

func (l *lines) rewind(deliver func(string)) {
	l.deliver, l.partial, l.seen = deliver, nil, 0
}

func (l *lines) write(p []byte) {
	for piece := range bytes.Lines(p) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		l.partial = append(l.partial, text[:min(len(text), maxLine-len(l.partial))]...)
		if whole {
			l.end()
		}
	}
}

func (l *lines) flush() {
	if len(l.partial) > 0 {
		l.end()
	}
}

func (l *lines) end() {
	line := strings.TrimRight(string(l.partial), "\r")
	l.partial = l.partial[:0]
	if l.seen++; l.seen <= l.delivered {
		return
	}
	l.delivered++
	// A long wait must not crowd out what came before it.
	if n := len(l.last); n > 0 && strings.HasPrefix(l.last[n-1], "waiting for ") {
		l.last = l.last[:n-1]
	}
	l.last = append(l.last[max(0, len(l.last)-tailLines+1):], line)
	if l.deliver != nil {
		l.deliver(line)
	}
}

func (l *lines) tail() string { return strings.TrimSpace(strings.Join(l.last, "\n")) }
