package inspect

import (
	"context"
	"io"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/doctor"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// Doctor examines a cluster, and changes nothing. With a bundle, it also writes redacted logs there.
func Doctor(ctx context.Context, env *cluster.Env, name string, bundle io.Writer) (doctor.Report, error) {
	c, err := env.Open(ctx, name, cluster.OpenOptions{})
	if err != nil {
		return doctor.Report{}, err
	}
	defer c.Close()
	// It does without the cloud if it must.
	if err := c.Observe(ctx, func() error { _ = c.ObserveClouds(ctx); return nil }); err != nil {
		return doctor.Report{}, err
	}

	s := c.State()
	exam := doctor.Exam{State: s, Seen: c.Seen, Nodes: map[string]doctor.Probe{}, Expiries: expiries(c), Backups: staleBackup(c)}
	answering := s.Where(func(n state.Node) bool { return n.Member() && c.Facts(n.Name) != nil })
	var mu sync.Mutex
	var probes errgroup.Group
	probes.SetLimit(100)
	for i, n := range answering {
		probes.Go(func() error {
			probe := examine(ctx, c, n, doctor.Sample(answering, i))
			mu.Lock()
			defer mu.Unlock()
			exam.Nodes[n.Name] = probe
			return nil
		})
	}
	for _, n := range s.Where(func(n state.Node) bool { return c.Has(n.Name, node.EtcdHealthy) }) {
		if exam.Members, err = (etcd.Cluster{Node: c.Machine(n)}).Members(ctx); err == nil {
			break
		}
	}
	if c.Seen.Nodes != nil {
		api, err := c.API(ctx)
		if err == nil {
			exam.Unserved, err = api.Unserved(ctx)
		}
		exam.APIError = err
	}
	_ = probes.Wait() // each keeps its own error
	report := exam.Report()
	if ctx.Err() != nil || bundle == nil {
		return report, ctx.Err()
	}
	return report, writeBundle(ctx, c, bundle, report)
}

func examine(ctx context.Context, c *cluster.Cluster, n state.Node, peers []state.Node) doctor.Probe {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	s := c.State()
	script := node.Script{Text: scripts.Doctor, Vars: map[string]string{"mtu": strconv.Itoa(s.MTU)}}
	for _, peer := range peers {
		script.Args = append(script.Args, peer.Name+" "+peer.Allocation.Address.String()+" "+peer.MeshKey)
	}
	if n.HasKubelet() {
		script.Vars["balancer"] = "yes"
	}
	out, err := c.Machine(n).Run(ctx, script)
	probe := doctor.ParseProbe(string(out), err)
	if n.HasKubelet() && err == nil {
		probe.DNS = c.Machine(n).Do(ctx, desired.New(s, spec.Values{}).Node(n, nil).NetworkCheck(5*time.Second, c.Seen.RestrictsDNS))
	}
	return probe
}
