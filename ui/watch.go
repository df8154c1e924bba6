package ui

import (
	"context"
	"io"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/hk/hk/clustermanager/daemon"
)

// Source is where a dashboard gets its reports.
type Source struct {
	// Attached says that they are a daemon's.
	Attached bool
	Report   func() (daemon.Report, error)
	// Refresh asks for a new look.
	Refresh func()
}

// Watch shows a dashboard until the user leaves, or ctx ends.
func Watch(ctx context.Context, source Source, in io.Reader, out io.Writer) error {
	program := tea.NewProgram(&dashboard{Source: source, theme: newTheme(out), width: 80, height: 24},
		tea.WithInput(in), tea.WithOutput(out), tea.WithAltScreen(), tea.WithoutSignalHandler())
	defer context.AfterFunc(ctx, program.Quit)()
	_, err := program.Run()
	return err
}

// Snapshot prints the dashboard once, whole.
func Snapshot(out io.Writer, report daemon.Report, attached bool) error {
	d := &dashboard{Source: Source{Attached: attached}, theme: newTheme(out), width: 1 << 10, height: 1 << 12, still: true}
	d.take(reportMsg{report: report, now: time.Now()})
	_, err := io.WriteString(out, d.View()+"\n")
	return err
}

type dashboard struct {
	Source
	theme                 *theme
	width, height, scroll int
	still                 bool

	reportMsg
	// earlier is the look before this one, from which traffic is worked out.
	earlier daemon.Report
}

type reportMsg struct {
	report daemon.Report
	err    error
	now    time.Time
}

func (d *dashboard) fetch(time.Time) tea.Msg {
	report, err := d.Report()
	return reportMsg{report, err, time.Now()}
}

func (d *dashboard) Init() tea.Cmd { return tea.Tick(0, d.fetch) }

func (d *dashboard) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		d.width, d.height = msg.Width, msg.Height
	case reportMsg:
		d.take(msg)
		return d, tea.Tick(500*time.Millisecond, d.fetch)
	case tea.KeyMsg:
		switch msg.String() {
		case "q", "esc", "ctrl+c":
			return d, tea.Quit
		case "r":
			return d, func() tea.Msg { d.Refresh(); return nil }
		}
		d.scroll += map[string]int{"down": 1, "j": 1, "up": -1, "k": -1, "pgdown": 10, "pgup": -10}[msg.String()]
	}
	return d, nil
}

func (d *dashboard) take(msg reportMsg) {
	if msg.err != nil {
		msg.report = d.report
	} else if !msg.report.ObservedAt.Equal(d.report.ObservedAt) {
		d.earlier = d.report
	}
	d.reportMsg = msg
}
