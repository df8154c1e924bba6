package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/hk/hk/clustermanager/events"
)

// screenLayout is how many lines each part of the screen gets.
type screenLayout struct {
	title, bar, gap, heading, rows, more, alerts, pane, help int
}

// layout deals out the lines in order of need, so that a small screen loses
// the trimmings first.
func (m *liveModel) layout() screenLayout {
	free := m.height
	take := func(want int) int {
		got := max(0, min(want, free))
		free -= got
		return got
	}
	var l screenLayout
	rows, alerts := len(m.board.rows), len(m.alerts())
	l.title = take(1)
	l.rows = take(min(rows, 2))
	l.alerts = take(min(alerts, 1))
	l.help = take(1)
	l.bar = take(1)
	l.rows += take(min(rows, 4) - l.rows)
	l.pane = take(max(3, m.height/4))
	l.heading = take(1)
	l.alerts += take(min(alerts, m.height/8) - l.alerts)
	l.rows += take(min(rows, m.height/2) - l.rows)
	l.gap = take(1)
	l.rows += take(rows - l.rows)
	l.pane += take(free)
	if l.rows < rows && l.rows > 1 {
		l.rows, l.more = l.rows-1, 1
	}
	return l
}

// View implements tea.Model. Only what is on the screen is rendered.
func (m *liveModel) View() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.layout()
	// The last column stays empty, since some terminals wrap on reaching it.
	width := max(1, m.width-1)
	table := newRunTable(m.theme, &m.board, m.board.rows, width)

	end := min(m.top+l.rows, len(m.order))
	var rows []string
	for _, row := range m.order[m.top:end] {
		rows = append(rows, table.line(row, row == m.selected))
	}
	hidden := slices.Concat(m.order[:m.top], m.order[end:])

	var screen []string
	place := func(height int, lines ...string) {
		for i := range height {
			line := ""
			if i < len(lines) {
				line = clip(lines[i], width)
			}
			screen = append(screen, line)
		}
	}
	place(l.title, m.titleLine(width))
	place(l.bar, m.barLine(width))
	place(l.gap)
	place(l.heading, table.heading())
	place(l.rows, rows...)
	place(l.more, m.theme.faint.Render("  … "+census(hidden)))
	place(l.alerts, m.alertLines(l.alerts, width)...)
	place(l.pane, m.paneLines(l.pane, width)...)
	place(l.help, m.helpLine(width))
	return strings.Join(screen, "\n")
}

func (m *liveModel) titleLine(width int) string {
	status := m.progressText()
	if m.stopping {
		status = m.theme.warn.Render("stopping") + " · " + status
	}
	room := width - ansi.StringWidth(status) - 3
	if room < 4 {
		return " " + status
	}
	return " " + m.theme.bold.Render(padTo(m.title, room)) + "  " + status
}

func (m *liveModel) progressText() string {
	steps := m.board.counts()
	var done, failed string
	if steps.total > 0 {
		done = fmt.Sprintf("%d/%d steps", steps.done, steps.total)
	}
	if steps.failed > 0 {
		failed = m.theme.bad.Render(tally(steps.failed, "failed"))
	}
	return joinSet(" · ", done, failed, tally(steps.skipped, "skipped"), stopwatch(m.board.elapsed()))
}

func (m *liveModel) barLine(width int) string {
	steps := m.board.counts()
	return fmt.Sprintf(" %s %3d%%", m.theme.bar(steps, width-6, rowBusy), 100*steps.done/max(1, steps.total))
}

// alerts lists what stays on the screen: failures, then warnings, then the
// latest note.
func (m *liveModel) alerts() []*events.Event {
	var alerts, latest []*events.Event
	for i := range m.board.failures {
		alerts = append(alerts, &m.board.failures[i])
	}
	for i := range m.board.notes {
		if note := &m.board.notes[i]; note.Status == events.Warning {
			alerts = append(alerts, note)
		} else {
			latest = append(latest[:0], note)
		}
	}
	return append(alerts, latest...)
}

func (m *liveModel) alertLines(height, width int) []string {
	alerts := m.alerts()
	var lines []string
	for i, e := range alerts[:min(height, len(alerts))] {
		line := "  " + m.theme.eventMark(e.Status) + " " + Clean(joinSet(": ", e.Node, e.Step, e.Message))
		if rest := len(alerts) - height; i == height-1 && rest > 0 {
			more := fmt.Sprintf(" (+%d more)", rest)
			line = clip(line, width-len(more)) + m.theme.faint.Render(more)
		}
		lines = append(lines, line)
	}
	return lines
}

// paneLines names the selected node in full, which its row may have no room for.
func (m *liveModel) paneLines(height, width int) []string {
	row, t := m.selected, m.theme
	if row == nil || height == 0 {
		return nil
	}
	var lines []string
	if height > 6 {
		lines = append(lines, "")
	}
	label := t.faint.Render(" ── ") + joinSet(t.faint.Render(" · "), t.bold.Render(row.name), row.roles, row.address) + " "
	lines = append(lines, label+t.faint.Render(strings.Repeat("─", max(0, width-ansi.StringWidth(label)))))
	// What the node waits for stays at the foot, where output cannot scroll it away.
	var waits []string
	for _, text := range row.waits() {
		waits = append(waits, outputLine{status: events.Waiting, text: text}.render(t, width)...)
	}
	waits = waits[:min(len(waits), height-len(lines))]
	return slices.Concat(lines, row.output.tail(t, width, height-len(lines)-len(waits)), waits)
}

func (m *liveModel) helpLine(width int) string {
	if m.stopping {
		return m.theme.warn.Render(" stopping · ctrl+c again leaves this screen")
	}
	var page, follow string
	if m.layout().more > 0 {
		page = "pgup/pgdn page"
	}
	if m.pinned {
		follow = "f follow the run"
	}
	help := joinSet(" · ", "↑/↓ select", page, follow, "ctrl+c stop")
	if ansi.StringWidth(help) >= width {
		help = "↑/↓ · ctrl+c stop"
	}
	return " " + m.theme.faint.Render(help)
}
