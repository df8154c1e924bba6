package daemon

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

type metrics struct {
	registry        *prometheus.Registry
	rounds, changes *prometheus.CounterVec
}

func newMetrics(reports func() []Report) *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		rounds:   prometheus.NewCounterVec(prometheus.CounterOpts{Name: "hk_rounds_total", Help: "Looks at the cluster."}, []string{"cluster"}),
		changes:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: "hk_changes_total", Help: "Changes that the daemon tried."}, []string{"cluster", "kind", "outcome"}),
	}
	m.registry.MustRegister(m.rounds, m.changes, gauges(reports), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// gauges come from the reports at each scrape, so that what has left the cluster leaves them too.
type gauges func() []Report

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	truth := map[bool]float64{true: 1}
	for _, r := range g() {
		gauge := func(name, help string, value float64, node ...string) {
			description := prometheus.NewDesc(name, help, []string{"cluster", "node"}[:1+len(node)], nil)
			out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, append([]string{r.Name}, node...)...)
		}
		moment := func(name, help string, at time.Time) {
			if !at.IsZero() {
				gauge(name, help, float64(at.Unix()))
			}
		}
		gauge("hk_cluster_healthy", "Whether every node was ready at the last observation.", truth[r.Status != nil && r.Status.Healthy])
		gauge("hk_cluster_paused", "Whether the daemon is told to change nothing.", truth[r.Paused])
		gauge("hk_cluster_notices", "Troubles that last.", float64(len(r.Notices)))
		if r.Status == nil {
			continue
		}
		moment("hk_last_look_timestamp_seconds", "When the cluster was last seen.", r.ObservedAt)
		moment("hk_last_backup_timestamp_seconds", "When a scheduled backup last succeeded.", r.Status.LastBackup)
		moment("hk_certificate_expiry_timestamp_seconds", "When the first certificate ends.", r.Status.CertificatesExpire)
		gauge("hk_cluster_monthly_cost", "What the servers cost, in the cloud's currency.", float64(r.Status.Monthly.Cents)/100)
		for _, n := range r.Status.Nodes {
			gauge("hk_node_ready", "Whether the node does its job.", truth[n.Ready], n.Name)
			if n.Mesh != nil {
				gauge("hk_node_stale_peers", "Nodes with which it has had no handshake for three minutes.", float64(n.Mesh.Peers-n.Mesh.Handshakes), n.Name)
			}
		}
	}
}
