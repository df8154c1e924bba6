package ui

import (
	"fmt"
	"io"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/hk/hk/clustermanager/events"
)

func workerName(i int) string { return fmt.Sprintf("shop-worker-%02d", i) }

// busyModel is a colourless 80x24 screen whose nodes are all in their only step.
func busyModel(nodes int) *liveModel {
	m := newLiveModel("Creating shop", newTheme(io.Discard), func() {})
	var batch []events.Event
	for i := 1; i <= nodes; i++ {
		name := workerName(i)
		batch = append(batch,
			events.Event{Time: runTime(0), Node: name, Status: events.Described, Roles: []string{"master", "etcd"}, Address: "203.113.113.200"},
			eventAt(0, name, "install packages", events.Planned, ""),
			eventAt(0, name, "install packages", events.Started, ""),
			eventAt(0, name, "install packages", events.Output, fmt.Sprintf("output of %d.", i)))
	}
	m.advance(batch, runTime(0))
	return m
}

func tell(m *liveModel, second, node int, status events.Status, message string) {
	m.advance([]events.Event{eventAt(second, workerName(node), "install packages", status, message)}, runTime(second))
}

// expectShown ignores how much space stands between words.
func expectShown(t *testing.T, screen string, wanted ...string) {
	t.Helper()
	words := strings.Join(strings.Fields(screen), " ")
	for _, want := range wanted {
		if !strings.Contains(words, want) {
			t.Errorf("%q is not in\n%s", want, screen)
		}
	}
}

func TestLiveShowsStatesWithoutColour(t *testing.T) {
	m := busyModel(3)
	m.advance([]events.Event{eventAt(0, "", "dns", events.Planned, "")}, runTime(0))
	tell(m, 5, 1, events.Done, "")
	tell(m, 6, 2, events.Warning, "slow clock")
	tell(m, 7, 3, events.Failed, "exit 100")
	tell(m, 65, 2, events.Output, "more")
	expectShown(t, m.View(), "Creating shop 1/4 steps · 1 failed · 1:05", "25%", "TIME · cluster queued",
		"✓ shop-worker-01 master,etcd 203.113.113.200 done ━━━━━━ 0:05",
		"shop-worker-02 master,etcd 203.113.113.200 install packages ────── 1:05",
		"› ✗ shop-worker-03", "✗ shop-worker-03: install packages: exit 100", "slow clock", "output of 3.", "ctrl+c stop")
}

func TestLiveKeepsAWaitAboveTheOutput(t *testing.T) {
	m := busyModel(1)
	tell(m, 1, 1, events.Waiting, "the dpkg lock")
	for i := range 3 * ringLines {
		tell(m, 2, 1, events.Output, fmt.Sprint("line ", i))
	}
	expectShown(t, m.View(), "line 382 line 383 … install packages: waiting for the dpkg lock")
	if kept := len(m.selected.output.lines); kept != ringLines {
		t.Errorf("%d lines are kept", kept)
	}
	tell(m, 3, 1, events.Done, "")
	if strings.Contains(m.View(), "waiting") {
		t.Errorf("the wait outlived its step:\n%s", m.View())
	}
}

func TestLiveFitsEveryScreen(t *testing.T) {
	for _, nodes := range []int{0, 1, 7, 200} {
		m := busyModel(nodes)
		if nodes > 1 {
			long := strings.Repeat("世界 \x1b[2J\tlong\r\n", 40)
			name := strings.Repeat("n", 63)
			m.advance([]events.Event{
				{Node: name, Status: events.Described, Roles: []string{"master", "etcd", "worker"}, Address: "2001:db8:1111:2222:3333:4444:5555:6666"},
				eventAt(1, name, long, events.Failed, long),
				eventAt(1, name, "join", events.Waiting, long),
			}, runTime(7200))
		}
		for _, width := range []int{1, 2, 5, 12, 30, 60, 80, 100, 300} {
			for height := 1; height <= 42; height++ {
				m.Update(tea.WindowSizeMsg{Width: width, Height: height})
				m.Update(tea.KeyMsg{Type: []tea.KeyType{tea.KeyEnd, tea.KeyPgUp, tea.KeyEsc}[height%3]})
				screen := m.View()
				lines := strings.Split(screen, "\n")
				if len(lines) != height || strings.ContainsAny(screen, "\x1b\t\r") {
					t.Fatalf("%d nodes at %dx%d: %q", nodes, width, height, screen)
				}
				for _, line := range append(lines, strings.Split(m.summary(), "\n")...) {
					if ansi.StringWidth(line) > width {
						t.Fatalf("%d nodes at %dx%d: %q is too wide", nodes, width, height, line)
					}
				}
				if nodes > 0 && width > 2 && height > 1 && !strings.Contains(screen, "›") {
					t.Fatalf("%d nodes at %dx%d: the selection is hidden in\n%s", nodes, width, height, screen)
				}
			}
		}
	}
}

func TestLivePutsUrgentNodesFirst(t *testing.T) {
	m := busyModel(200)
	for i := 1; i <= 198; i++ {
		tell(m, 1, i, events.Done, "")
	}
	tell(m, 2, 200, events.Failed, "exit 1")
	for _, screen := range []string{m.View(), m.summary()} {
		shown := strings.Count(screen, "203.113.113.200 done")
		expectShown(t, screen, "✗ shop-worker-200 master", fmt.Sprintf("… %d more: %[1]d done", 198-shown))
		if failed, busy, done := strings.Index(screen, "-200 "), strings.Index(screen, "-199 "), strings.Index(screen, "-01 "); failed > busy || busy > done {
			t.Errorf("wrong order:\n%s", screen)
		}
	}
}

func TestLiveFollowsCalmly(t *testing.T) {
	m := busyModel(4)
	tell(m, 1, 1, events.Done, "")
	expectShown(t, m.View(), "output of 1.")
	tell(m, 3, 3, events.Output, "noise")
	expectShown(t, m.View(), "output of 2.")
	tell(m, 9, 1, events.Started, "")
	expectShown(t, m.View(), "output of 2.")
	tell(m, 9, 4, events.Failed, "")
	tell(m, 20, 3, events.Failed, "")
	expectShown(t, m.View(), "output of 4.")
}

func TestLiveSelectionSticksToItsNode(t *testing.T) {
	m := busyModel(200)
	m.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("jjjk")})
	expectShown(t, m.View(), "output of 3.")
	tell(m, 5, 3, events.Done, "")
	tell(m, 5, 100, events.Failed, "exit 1")
	expectShown(t, m.View(), "› ✓ shop-worker-03", "output of 3.", "more: 1 failed", "shop-worker-100: install packages: exit 1")
	m.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("f")})
	expectShown(t, m.View(), "› ✗ shop-worker-100")
}

func TestLiveSummaryIsBounded(t *testing.T) {
	m := busyModel(1000)
	for i := 1; i <= 1000; i++ {
		tell(m, 1, i, events.Info, "pinned")
	}
	tell(m, 1, 1000, events.Warning, "slow clock")
	note := "keep " + strings.Repeat("/long", 30)
	m.advance([]events.Event{eventAt(2, "", "", events.Info, note)}, runTime(2))
	expectShown(t, m.summary(), note, "slow clock", "988 more notes")
	if lines := strings.Count(m.summary(), "\n"); lines > 30 {
		t.Errorf("the summary has %d lines", lines)
	}
}

// One frame of a run in which each of 1,000 nodes prints ten lines a second.
func BenchmarkLiveFrame(b *testing.B) {
	m := busyModel(1000)
	m.Update(tea.WindowSizeMsg{Width: 140, Height: 40})
	var batch []events.Event
	for i := 1; i <= 1000; i++ {
		batch = append(batch, eventAt(1, workerName(i), "install packages", events.Output, "Setting up libseccomp2:amd64 (2.6.0-2) ..."))
	}
	b.ReportAllocs()
	for b.Loop() {
		m.advance(batch, runTime(1))
		m.View()
	}
}
