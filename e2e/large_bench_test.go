//go:build lab

package e2e

import (
	"fmt"
	"strconv"
	"testing"
)

// BenchmarkLargeMesh takes 60 real hosts through the network phase, and has each send a full-size packet to every other.
func BenchmarkLargeMesh(b *testing.B) {
	const size = 60
	onBareHosts(b, size, func(o *operator, hosts []machine) {
		o.hostsFile(hosts[:3], hosts[3:])
		for _, phase := range []string{"infrastructure", "provision", "network"} {
			var cost costs
			cost.add(phase, func() { o.timed(phase, "create", "-f", "cluster.yaml", "--phase", phase) })
			b.ReportMetric(cost.wall[0], phase+"-s")
		}
		pairs := 0
		for _, m := range hosts {
			reached, err := strconv.Atoi(o.on(m.Name, `
				size=$(($(</sys/class/net/wg0/mtu) - 28))
				for peer in $(wg show wg0 allowed-ips | grep -oP '[0-9.]+(?=/32)'); do
					{ ping -nq -c 1 -w 30 -M do -s "$size" "$peer" >/dev/null && echo "$peer"; } &
				done | sort -u | wc -l`))
			if labCheck(b, err); reached != size-1 {
				b.Errorf("%s reaches %d of %d", m.Name, reached, size-1)
			}
			pairs += reached
		}
		fmt.Printf("%d of %d paths work\n", pairs, size*(size-1))
	})
	b.ReportMetric(0, "ns/op")
}
