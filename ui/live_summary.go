package ui

import (
	"strings"

	"github.com/hk/hk/clustermanager/events"
)

// These keep the summary of a large cluster to about a screen.
const (
	summaryRows      = 12
	summaryNodeNotes = 12
)

// summary is what stays in the terminal after the live screen has gone.
func (m *liveModel) summary() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var lines []string
	if rows := m.board.rows; len(rows) > 0 {
		var hidden []*nodeRow
		if len(rows) > summaryRows+1 {
			rows = m.board.byUrgency()
			rows, hidden = rows[:summaryRows], rows[summaryRows:]
		}
		width := max(1, m.width-1)
		table := newRunTable(m.theme, &m.board, rows, width)
		lines = append(lines, joinSet(" · ", m.theme.bold.Render(m.title), m.progressText()), table.heading())
		for _, row := range rows {
			lines = append(lines, table.line(row, false))
		}
		if len(hidden) > 0 {
			lines = append(lines, m.theme.faint.Render("  … "+census(hidden)))
		}
		for i, line := range lines {
			lines[i] = clip(line, width)
		}
	}
	lines = append(lines, m.summaryNotes()...)
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// summaryNotes are never clipped: they may hold a path or a fingerprint to
// copy. Only those about single nodes are limited, as they grow with the
// cluster, and warnings have a limit of their own so that no note displaces one.
func (m *liveModel) summaryNotes() []string {
	var lines []string
	seen := map[string]bool{}
	perStatus := map[events.Status]int{}
	for _, e := range m.board.notes {
		line := "  " + m.theme.eventMark(e.Status) + " " + hanging(joinSet(": ", e.Node, e.Step, e.Message))
		if seen[line] {
			continue
		}
		seen[line] = true
		if e.Node != "" {
			if perStatus[e.Status]++; perStatus[e.Status] > summaryNodeNotes {
				continue
			}
		}
		lines = append(lines, line)
	}
	rest := joinSet(" and ",
		tally(max(0, perStatus[events.Warning]-summaryNodeNotes), "more warnings"),
		tally(max(0, perStatus[events.Info]-summaryNodeNotes), "more notes"))
	if rest != "" {
		lines = append(lines, m.theme.faint.Render("  … "+rest+" in the log"))
	}
	return lines
}
