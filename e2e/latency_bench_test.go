//go:build lab

package e2e

import (
	"bytes"
	"net"
	"testing"
	"time"
)

// BenchmarkLatency times BenchmarkCreate's cluster with and without 50 ms of round trip between hk and every node.
func BenchmarkLatency(b *testing.B) {
	warmUp(b)
	var near, far costs
	for range *runs {
		onBareHosts(b, 5, func(o *operator, hosts []machine) {
			o.hostsFile(hosts[:3], hosts[3:])
			near.add("near", func() { o.timed("near", "create", "-f", "cluster.yaml"); o.podResolves(hosts) })
		})
		onBareHosts(b, 5, func(o *operator, hosts []machine) {
			o.hostsFile(hosts[:3], hosts[3:])
			for _, m := range hosts {
				host, port, _ := net.SplitHostPort(o.delayed(m.Address+":22", 50*time.Millisecond))
				o.editFile("address: "+m.Address+"}", "address: "+host+", port: "+port+"}")
			}
			far.add("50 ms away", func() { o.timed("far", "create", "-f", "cluster.yaml"); o.podResolves(hosts) })
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(far.against(near, "50 ms away"), "latency-ratio")
}

// delayed returns an address that leads to target, a round trip away. Not every kernel has netem.
func (o *operator) delayed(target string, roundTrip time.Duration) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	labCheck(o.T, err)
	o.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				time.Sleep(roundTrip) // TCP's own handshake
				far, err := net.Dial("tcp", target)
				if err != nil {
					_ = near.Close()
					return
				}
				go copyLate(near, far, roundTrip/2)
				copyLate(far, near, roundTrip/2)
			}()
		}
	}()
	return listener.Addr().String()
}

// copyLate delays each piece by itself, so that the link gets no narrower.
func copyLate(to, from net.Conn, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 4096)
	go func() {
		defer close(pieces)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			pieces <- piece{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction ends too, once it cannot read
	}
	_ = to.Close()
}
