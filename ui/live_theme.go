package ui

import (
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/bubbles/spinner"
	"github.com/charmbracelet/lipgloss"

	"github.com/hk/hk/clustermanager/events"
)

// theme uses only the terminal's own palette, which suits its background, so
// nothing has to ask the terminal. Colour adds no meaning: each state has a mark.
type theme struct {
	plain, bold, faint, accent, good, warn, bad lipgloss.Style
}

func newTheme(out io.Writer) *theme {
	plain := lipgloss.NewRenderer(out).NewStyle()
	return &theme{
		plain:  plain,
		bold:   plain.Bold(true),
		faint:  plain.Faint(true),
		accent: plain.Foreground(lipgloss.Color("6")),
		good:   plain.Foreground(lipgloss.Color("2")),
		warn:   plain.Foreground(lipgloss.Color("3")),
		bad:    plain.Foreground(lipgloss.Color("1")),
	}
}

func (t *theme) style(state rowState) lipgloss.Style {
	switch state {
	case rowFailed:
		return t.bad
	case rowBusy:
		return t.accent
	case rowSkipped:
		return t.warn
	case rowDone:
		return t.good
	}
	return t.faint
}

func (t *theme) rowMark(state rowState, elapsed time.Duration) string {
	frames := spinner.MiniDot.Frames
	spin := frames[int(max(0, elapsed)/frameInterval)%len(frames)]
	return t.style(state).Render([rowStates]string{"✗", spin, "·", "–", "✓", "="}[state])
}

func (t *theme) eventMark(status events.Status) string {
	switch status {
	case events.Started:
		return t.accent.Render("▸")
	case events.Done:
		return t.good.Render("✓")
	case events.Failed:
		return t.bad.Render("✗")
	case events.Warning:
		return t.warn.Render("!")
	case events.Waiting:
		return t.faint.Render("…")
	}
	return t.accent.Render("•")
}

// bar is full only when every step is done.
func (t *theme) bar(steps stepCounts, width int, state rowState) string {
	width = max(0, width)
	filled := width * steps.done / max(1, steps.total)
	return t.style(state).Render(strings.Repeat("━", filled)) + t.faint.Render(strings.Repeat("─", width-filled))
}
