package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/daemon"
	"github.com/hk/hk/clustermanager/inspect"
)

// View gives notices and events a few lines each, and nodes the rest, those in trouble first.
func (d *dashboard) View() string {
	t, r := d.theme, d.report
	lines := d.head()
	var notices []string
	if d.err != nil {
		notices = append(notices, t.bad.Render("✗ "+Clean(d.err.Error())))
	}
	for _, notice := range r.Notices {
		notices = append(notices, t.warn.Render("! ")+Clean(notice))
	}
	if r.Status != nil {
		// With a daemon, the decisions are among the events.
		scaling := poolLines(r.Status.Autoscale)
		if decisions := decisionLines(r.Status.Autoscale); !d.Attached && len(decisions) > 0 {
			scaling = append(scaling, decisions[len(decisions)-1])
		}
		for _, line := range slices.Concat(scaling, r.AutoscaleNotes) {
			notices = append(notices, t.faint.Render(Clean(line)))
		}
	}
	if most := max(d.height/5, 1); len(notices) > most {
		notices = append(notices[:most-1], t.warn.Render(fmt.Sprintf("! and %d more notices", len(notices)-most+1)))
	}

	free := d.height - len(lines) - len(notices) - 4
	lines = append(lines, d.nodes(free-min(len(r.Events), free/3))...)
	lines = append(append(lines, ""), notices...)
	for _, e := range r.Events[len(r.Events)-max(min(len(r.Events), d.height-len(lines)-1), 0):] {
		e.Cluster = ""
		line := DaemonEvent(e)
		if e.Kind == daemon.Step || e.Kind == daemon.Cleared {
			line = t.faint.Render(line)
		}
		lines = append(lines, line)
	}
	if !d.still {
		lines = append(lines, make([]string, max(d.height-len(lines), 0))...)
		lines = append(lines[:max(d.height-1, 0)], t.faint.Render("↑↓ scroll · r look now · q quit"))
	}
	for i, line := range lines {
		lines[i] = clip(line, d.width)
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

func (d *dashboard) head() []string {
	t, r, s := d.theme, d.report, d.report.Status
	source := "no daemon"
	if d.Attached {
		source = "daemon: " + Clean(activity(r))
	}
	if s == nil {
		return []string{t.bold.Render(Clean(r.Name)) + " · looking… · " + source, "", ""}
	}
	style := t.good
	if !s.Healthy {
		style = t.bad
	}
	members, healthy := 0, 0
	for _, n := range s.Nodes {
		if slices.Contains(n.Roles, "etcd") {
			members++
		}
		if n.Etcd == "healthy" {
			healthy++
		}
	}
	certificates := ""
	if left := s.CertificatesExpire.Sub(d.now); left > 0 {
		certificates = "certificates " + roughly(left)
	} else if !s.CertificatesExpire.IsZero() {
		certificates = t.bad.Render("certificates expired")
	}
	return []string{
		joinSet(" · ", t.bold.Render(Clean(r.Name)), style.Render(health(r)), Clean(s.Kubernetes), "looked "+ago(r.ObservedAt, d.now), source),
		joinSet(" · ", fmt.Sprintf("etcd %d/%d", healthy, members), certificates, "last backup "+ago(s.LastBackup, d.now), Clean(strings.TrimPrefix(cost(s.Monthly), ", "))),
		"",
	}
}

// nodes returns a table of at most so many rows.
func (d *dashboard) nodes(most int) []string {
	if d.report.Status == nil {
		return nil
	}
	all := d.report.Status.Nodes
	ready := func(n inspect.NodeStatus) bool { return n.Ready }
	nodes := slices.Concat(slices.DeleteFunc(slices.Clone(all), ready), slices.DeleteFunc(slices.Clone(all), func(n inspect.NodeStatus) bool { return !n.Ready }))
	most = max(min(most, len(nodes)), 0)
	d.scroll = max(min(d.scroll, len(nodes)-most), 0)
	shown := nodes[d.scroll:][:most]

	rows := [][]string{{"NODE", "ROLES", "STATE", "ETCD", "MESH", "IN", "OUT"}}
	if most < len(nodes) {
		rows[0][0] = fmt.Sprintf("NODE %d-%d/%d", d.scroll+1, d.scroll+most, len(nodes))
	}
	for _, n := range shown {
		row := []string{clipMiddle(Clean(n.Name), max(d.width-58, 12)), strings.Join(n.Roles, ","), "ready", n.Etcd, "", "", ""}
		if !n.Ready {
			row[2] = "NOT READY"
		}
		if n.Mesh != nil {
			row[4] = fmt.Sprintf("%d/%d", n.Mesh.Handshakes, n.Mesh.Peers)
			row[5], row[6] = d.traffic(n)
		}
		rows = append(rows, row)
	}
	var table strings.Builder
	_ = Table(&table, rows)
	lines := cleanLines(table.String())
	lines[0] = d.theme.faint.Render(lines[0])
	for i, n := range shown {
		if !n.Ready {
			lines[i+1] = d.theme.bad.Render(lines[i+1])
		}
	}
	return lines
}

// traffic returns rates once there are two looks, and totals until then.
func (d *dashboard) traffic(n inspect.NodeStatus) (in, out string) {
	if before := d.earlier.Status; before != nil {
		i := slices.IndexFunc(before.Nodes, func(other inspect.NodeStatus) bool { return other.Name == n.Name && other.Mesh != nil })
		if seconds := d.report.ObservedAt.Sub(d.earlier.ObservedAt).Seconds(); i >= 0 && seconds > 0 {
			was := before.Nodes[i].Mesh
			return amount(float64(n.Mesh.Received-was.Received)/seconds) + "/s", amount(float64(n.Mesh.Sent-was.Sent)/seconds) + "/s"
		}
	}
	return amount(float64(n.Mesh.Received)), amount(float64(n.Mesh.Sent))
}

func amount(bytes float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB"}
	for ; bytes >= 999.5 && len(units) > 1; units = units[1:] {
		bytes /= 1000
	}
	return fmt.Sprintf("%.0f%s", max(bytes, 0), units[0])
}
