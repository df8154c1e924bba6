package ui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/hk/hk/clustermanager/events"
)

// A node keeps about what the tallest and widest pane can show. The log has the rest.
const (
	ringLines     = 128
	ringLineBytes = 512
)

// outputRing holds a node's latest lines: its output, and what its steps did.
type outputRing struct {
	lines []outputLine
	// oldest is the index that the next line takes, once the ring is full.
	oldest int
}

// outputLine's text is cleaned only when shown, which most lines never are.
type outputLine struct {
	status events.Status
	text   string
	// continued is set on a message's later lines.
	continued bool
}

func (r *outputRing) add(status events.Status, message string) {
	continued := false
	for text := range strings.SplitSeq(strings.TrimRight(message, "\n"), "\n") {
		if len(text) > ringLineBytes {
			text = strings.ToValidUTF8(text[:ringLineBytes], "") + "…"
		}
		line := outputLine{status, text, continued}
		continued = true
		if len(r.lines) < ringLines {
			r.lines = append(r.lines, line)
			continue
		}
		r.lines[r.oldest] = line
		r.oldest = (r.oldest + 1) % ringLines
	}
}

// tail renders the last height lines.
func (r *outputRing) tail(t *theme, width, height int) []string {
	var lines []string
	for i := len(r.lines) - 1; i >= 0 && len(lines) < height; i-- {
		line := r.lines[(r.oldest+i)%len(r.lines)]
		// Skipped steps come in a burst, which would push their cause off the pane.
		if line.status != events.Skipped {
			lines = slices.Concat(line.render(t, width), lines)
		}
	}
	return lines[max(0, len(lines)-height):]
}

// render clips a node's output, but wraps what hk says: the reason comes last.
func (l outputLine) render(t *theme, width int) []string {
	text := Clean(l.text)
	if l.status == events.Output {
		return []string{"    " + t.faint.Render(clip(text, width-4))}
	}
	lines := strings.Split(ansi.Wrap(text, max(1, width-4), ""), "\n")
	for i, line := range lines {
		mark := " "
		if i == 0 && !l.continued {
			mark = t.eventMark(l.status)
		}
		lines[i] = "  " + mark + " " + line
	}
	return lines
}
