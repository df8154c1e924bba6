package ui

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// runTable lays rows out in the width at hand. A column of width 0 is left out.
type runTable struct {
	theme *theme
	board *board

	name, roles, address, step, bar, clock, gap int
}

// markCells is what the cursor and the status mark take.
const markCells = 4

func newRunTable(t *theme, b *board, rows []*nodeRow, width int) runTable {
	table := runTable{theme: t, board: b, name: len("NODE"), bar: 6, clock: len("00:00"), gap: 1}
	if width >= 100 {
		table.bar, table.gap = 12, 2
	}
	for _, row := range rows {
		table.name = max(table.name, ansi.StringWidth(row.name))
		table.roles = max(table.roles, ansi.StringWidth(row.roles))
		table.address = max(table.address, ansi.StringWidth(row.address))
	}
	// The step gets what is left. Other columns give way, in this order, until that is enough.
	enough := min(max(len("install packages"), width/3-12), width/2)
	for _, cut := range []struct {
		column *int
		least  int
	}{
		{&table.address, len("255.255.255.255")}, {&table.name, 24}, {&table.roles, len("master,etcd")},
		{&table.name, 16}, {&table.address, 0}, {&table.roles, 0}, {&table.bar, 0}, {&table.clock, 0}, {&table.name, 8},
	} {
		lack := enough - table.spare(width)
		if lack <= 0 {
			break
		}
		if cut.least == 0 {
			lack = *cut.column
		}
		*cut.column = min(*cut.column, max(cut.least, *cut.column-lack))
	}
	table.step = max(0, table.spare(width))
	return table
}

func (t runTable) spare(width int) int {
	width -= markCells
	for _, column := range []int{t.name, t.roles, t.address, t.bar, t.clock} {
		if column > 0 {
			width -= column + t.gap
		}
	}
	return width
}

func (t runTable) join(name, roles, address, step, bar, clock string) string {
	return strings.TrimRight(joinSet(strings.Repeat(" ", t.gap),
		padTo(name, t.name), padTo(roles, t.roles), padTo(address, t.address),
		padTo(step, t.step), padTo(bar, t.bar), padTo(fmt.Sprintf("%*s", t.clock, clock), t.clock)), " ")
}

func (t runTable) heading() string {
	if len(t.board.rows) == 0 {
		return ""
	}
	return strings.Repeat(" ", markCells) + t.theme.faint.Render(t.join("NODE", "ROLE", "ADDRESS", "STEP", "", "TIME"))
}

func (t runTable) line(row *nodeRow, selected bool) string {
	state := row.state()
	cursor, name := " ", clipMiddle(row.name, t.name)
	if selected {
		cursor, name = t.theme.accent.Render("›"), t.theme.bold.Render(name)
	}
	activity := t.theme.faint
	switch state {
	case rowBusy:
		activity = t.theme.plain
	case rowFailed:
		activity = t.theme.bad
	}
	var bar string
	if row.total > 0 {
		bar = t.theme.bar(row.stepCounts, t.bar, state)
	}
	return cursor + " " + t.theme.rowMark(state, t.board.elapsed()) + " " + t.join(
		name,
		t.theme.faint.Render(row.roles),
		t.theme.faint.Render(clipMiddle(row.address, t.address)),
		activity.Render(clip(row.activity(), t.step)),
		bar,
		row.clock(t.board.now))
}
