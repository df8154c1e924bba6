package ui

import (
	"slices"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/hk/hk/clustermanager/events"
)

// dwell is the least time that the pane stays with a node it chose itself.
const dwell = 2 * time.Second

// redrawMsg makes bubbletea render what advance has changed.
type redrawMsg struct{}

// liveModel is the live screen: a board, and the user's place in it.
type liveModel struct {
	title     string
	theme     *theme
	interrupt func()

	// mu is held by the feed and by bubbletea's loop in turn.
	mu            sync.Mutex
	board         board
	width, height int
	stopping      bool

	// order is the rows as the table lists them, from which it shows a page at top.
	order []*nodeRow
	top   int
	// selected was chosen by the user if pinned, and otherwise by follow at since.
	selected *nodeRow
	pinned   bool
	since    time.Time
}

func newLiveModel(title string, t *theme, interrupt func()) *liveModel {
	return &liveModel{
		title: Clean(title), theme: t, interrupt: interrupt,
		board: board{byNode: map[string]*nodeRow{}},
		width: 80, height: 24,
	}
}

func (m *liveModel) advance(batch []events.Event, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range batch {
		m.board.apply(e)
	}
	m.board.now = now
	m.arrange()
}

// Init implements tea.Model.
func (m *liveModel) Init() tea.Cmd { return nil }

// Update implements tea.Model.
func (m *liveModel) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		// A terminal that was never given a size reports 0x0.
		if msg.Width > 0 && msg.Height > 0 {
			m.width, m.height = msg.Width, msg.Height
			m.arrange()
		}
	case tea.KeyMsg:
		switch {
		case msg.Type == tea.KeyCtrlC && m.stopping:
			return m, tea.Quit
		case msg.Type == tea.KeyCtrlC:
			m.stopping = true
			m.interrupt()
		case msg.Type == tea.KeyRunes && !msg.Paste:
			// A held key arrives as one message of several runes.
			for _, r := range msg.Runes {
				m.press(string(r))
			}
		default:
			m.press(msg.String())
		}
	}
	return m, nil
}

func (m *liveModel) press(key string) {
	switch key {
	case "up", "k":
		m.move(-1)
	case "down", "j":
		m.move(1)
	case "pgup":
		m.move(-m.layout().rows)
	case "pgdown":
		m.move(m.layout().rows)
	case "home", "g":
		m.move(-len(m.order))
	case "end", "G":
		m.move(len(m.order))
	case "f", "esc":
		m.pinned, m.selected = false, nil
	}
	m.arrange()
}

func (m *liveModel) move(by int) {
	if len(m.order) > 0 {
		to := slices.Index(m.order, m.selected) + by
		m.selected, m.pinned = m.order[min(max(to, 0), len(m.order)-1)], true
	}
}

// arrange orders the rows, and scrolls to the selected one. Rows keep their
// places for as long as they all fit.
func (m *liveModel) arrange() {
	if len(m.board.rows) == 0 {
		return
	}
	page := max(1, m.layout().rows)
	m.order = m.board.rows
	if page < len(m.order) {
		m.order = m.board.byUrgency()
	}
	if !m.pinned {
		m.top = 0
		m.follow(m.order[:min(page, len(m.order))])
	}
	at := slices.Index(m.order, m.selected)
	m.top = max(0, at-page+1, min(m.top, at, len(m.order)-page))
}

// follow selects the first failed row. Failing that it stays with a row while
// that is busy, and then moves to another that is.
func (m *liveModel) follow(visible []*nodeRow) {
	urgent := slices.MinFunc(visible, func(a, b *nodeRow) int { return int(a.state() - b.state()) })
	if slices.Contains(visible, m.selected) {
		current := m.selected.state()
		switch {
		case urgent.state() >= current, urgent.state() > rowBusy:
			return
		case urgent.state() == rowBusy && len(m.selected.output.lines) > 0 && m.board.now.Sub(m.since) < dwell:
			return
		}
	}
	m.selected, m.since = urgent, m.board.now
}
