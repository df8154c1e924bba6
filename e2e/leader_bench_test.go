//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// BenchmarkLeader cuts off etcd's leader while a client waits for each write at another master,
// under each setting that could shorten its wait.
func BenchmarkLeader(b *testing.B) {
	o := newOperator(b, "leader")
	s := o.createThreeMasters()
	worker := s.with("worker")[0]
	b.ReportMetric(0, "ns/op")

	balance := func(edits ...string) {
		o.on(worker, "cp -n /etc/hk/haproxy.cfg /root; sed -e '"+strings.Join(edits, ";")+"' /root/haproxy.cfg >/etc/hk/haproxy.cfg; systemctl restart hk-balancer")
	}
	measure := func(what string, patience time.Duration, edits ...string) {
		var gaps []float64
		for range *runs {
			leader := o.etcdLeader(s)
			balance(append(edits, "/server "+leader+" /d")...)
			w := o.startWritingWithin(worker, patience)
			o.machine("cut", leader)
			o.finish(w)
			o.machine("mend", leader)
			o.awaitHealthy()
			gaps = append(gaps, w.usual.gap.Seconds())
		}
		fmt.Printf("%-20s gaps of %.1f s\n", what, gaps)
		b.ReportMetric(median(gaps), what+"-gap-s")
	}
	measure("defaults", usualPatience)
	measure("impatient-client", 2*time.Second)
	measure("hasty-balancer", usualPatience, "s/timeout check 3s/timeout check 300ms/", "s/inter 1s fastinter/inter 300ms fastinter/", "s/fall 2/fall 1/")

	o.extendFile(`etcd: {flags: {heartbeat-interval: "20", election-timeout: "200"}}`)
	o.must("apply", "-f", "cluster.yaml", "--yes")
	measure("quick-elections", usualPatience)
}

func (o *operator) etcdLeader(s status) string {
	for _, member := range s.with("etcd") {
		if strings.Contains(o.on(member, "curl -fsS http://127.0.0.1:2381/metrics"), "\netcd_server_is_leader 1") {
			return member
		}
	}
	o.Fatal("etcd has no leader")
	return ""
}
