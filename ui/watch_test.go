package ui

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/hk/hk/clustermanager/daemon"
	"github.com/hk/hk/clustermanager/inspect"
)

func watched(nodes int, at time.Time, received int64) reportMsg {
	r := daemon.Report{Name: "shop", ObservedAt: at, Status: &inspect.Status{CertificatesExpire: at.AddDate(0, 0, 90)}}
	for i := range nodes {
		r.Status.Nodes = append(r.Status.Nodes, inspect.NodeStatus{
			Name: fmt.Sprint("shop-worker-", i), Roles: []string{"master", "etcd"}, Ready: i != nodes-1, Etcd: "healthy",
			Mesh: &inspect.MeshStatus{Peers: nodes - 1, Handshakes: 1, Received: received},
		})
		r.Notices = append(r.Notices, "a node's \x1b[2Jown\nwords")
		r.Events = append(r.Events, daemon.Event{Kind: daemon.Done, Message: fmt.Sprint("event ", i)})
	}
	return reportMsg{report: r, now: at}
}

func TestTheDashboardFitsAnyTerminal(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {200, 60}, {20, 5}, {1, 1}, {0, 0}} {
		d := &dashboard{theme: newTheme(io.Discard), width: size[0], height: size[1], scroll: -3}
		d.View()
		d.take(watched(200, time.Unix(1e9, 0), 0))
		d.take(watched(200, time.Unix(1e9+10, 0), 20e6))
		view := d.View()
		lines := strings.Split(view, "\n")
		for _, line := range lines {
			if ansi.StringWidth(line) > size[0] || len(lines) > max(size[1], 1) || strings.Contains(line, "\x1b[2J") {
				t.Fatalf("at %v:\n%s", size, view)
			}
		}
		for _, want := range []string{"NOT healthy", "etcd 200/200", "certificates 90d", "shop-worker-199", "2MB/s", "more notices", "event 199", "q quit"} {
			if size[0] >= 80 && !strings.Contains(view, want) {
				t.Errorf("at %v, want %q in:\n%s", size, want, view)
			}
		}
	}
}
