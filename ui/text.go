// Package ui shows runs and reports: live in a terminal, as plain lines or as
// JSON. It decides nothing.
package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/hk/hk/clustermanager/events"
)

// clusterLabel stands where a node's name would, for what concerns no node.
const clusterLabel = "cluster"

// Clean makes foreign text safe for one terminal line: control sequences go,
// and newlines and tabs become spaces.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, events.Printable(text))
}

// cleanLines is Clean for text that may take several lines.
func cleanLines(text string) []string {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = Clean(line)
	}
	return lines
}

// hanging indents the later lines of text, so that none can pose as a line of hk's.
func hanging(text string) string { return strings.Join(cleanLines(text), "\n    ") }

func nodeLabel(name string) string { return cmp.Or(Clean(name), clusterLabel) }

// joinSet joins the parts that are not empty.
func joinSet(separator string, parts ...string) string {
	var set []string
	for _, part := range parts {
		if part != "" {
			set = append(set, part)
		}
	}
	return strings.Join(set, separator)
}

// tally is "3 failed", or nothing for none.
func tally(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}

// clip shortens text, which may be styled, to at most width cells.
func clip(text string, width int) string {
	if width <= 0 {
		return ""
	}
	return ansi.Truncate(text, width, "…")
}

// clipMiddle keeps both ends, because that is where names and addresses differ.
func clipMiddle(text string, width int) string {
	full := ansi.StringWidth(text)
	if full <= width || width < 3 {
		return clip(text, width)
	}
	head := (width - 1) / 3
	return ansi.Truncate(text, head, "") + ansi.TruncateLeft(text, full-(width-1-head), "…")
}

// padTo makes text exactly width cells wide.
func padTo(text string, width int) string {
	text = clip(text, width)
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// stopwatch takes five cells or fewer: 0:07, 12:34, 1h05.
func stopwatch(d time.Duration) string {
	seconds := max(0, int(d.Seconds()))
	if seconds >= 3600 {
		return fmt.Sprintf("%dh%02d", seconds/3600, seconds/60%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// took is a step's duration: 0.4s, 12s, 1m5s.
func took(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", max(0, d.Seconds()))
	}
	return d.Round(time.Second).String()
}
