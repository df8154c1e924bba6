package clustermanager

import (
	"context"
	"io"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/clustermanager/doctor"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// Doctor examines a cluster, and changes nothing. With a bundle, it also writes redacted logs there.
func (m *Manager) Doctor(ctx context.Context, name string, bundle io.Writer) (doctor.Report, error) {
	c, err := m.open(ctx, name, access{})
	if err != nil {
		return doctor.Report{}, err
	}
	defer c.close()
	// It does without the cloud if it must.
	if err := c.observe(ctx, func() error { _ = c.observeClouds(ctx, false); return nil }); err != nil {
		return doctor.Report{}, err
	}

	s := c.state()
	exam := doctor.Exam{State: s, Seen: c.seen, Nodes: map[string]doctor.Probe{}, Expiries: c.expiries(), Backups: c.staleBackup()}
	answering := s.Where(func(n state.Node) bool { return n.Member() && c.facts(n.Name) != nil })
	var mu sync.Mutex
	var probes errgroup.Group
	probes.SetLimit(100)
	for i, n := range answering {
		probes.Go(func() error {
			probe := c.examine(ctx, n, doctor.Sample(answering, i))
			mu.Lock()
			defer mu.Unlock()
			exam.Nodes[n.Name] = probe
			return nil
		})
	}
	for _, n := range s.Where(func(n state.Node) bool { return c.has(n.Name, node.EtcdHealthy) }) {
		if exam.Members, err = (etcd.Cluster{Node: c.machine(n)}).Members(ctx); err == nil {
			break
		}
	}
	_ = probes.Wait() // each keeps its own error
	report := exam.Report()
	if ctx.Err() != nil || bundle == nil {
		return report, ctx.Err()
	}
	return report, c.writeBundle(ctx, bundle, report)
}

func (c *cluster) examine(ctx context.Context, n state.Node, peers []state.Node) doctor.Probe {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	s := c.state()
	script := node.Script{Text: scripts.Doctor, Vars: map[string]string{"mtu": strconv.Itoa(s.MTU)}}
	for _, peer := range peers {
		script.Args = append(script.Args, peer.Name+" "+peer.Seat.Address.String()+" "+peer.MeshKey)
	}
	if n.HasKubelet() {
		script.Vars["balancer"] = "yes"
	}
	out, err := c.machine(n).Run(ctx, script)
	probe := doctor.ParseProbe(string(out), err)
	if n.HasKubelet() && err == nil {
		probe.DNS = c.machine(n).Do(ctx, plan.NewWants(s, spec.Values{}).DNSCheck(5*time.Second))
	}
	return probe
}
