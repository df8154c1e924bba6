package access

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/kubeconfig"
	"github.com/hk/hk/clustermanager/proxy"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// observeEvery is how often a tunnel asks the masters whether they are still the masters.
const observeEvery = 15 * time.Second

// Tunnel serves a cluster's API on the listener until ctx ends. It first gives
// begin a kubeconfig for that, and then tells say of each master that fails or returns.
func Tunnel(ctx context.Context, env *cluster.Env, name string, id Identity, listener net.Listener, begin func(kubeconfig.Access) error, say func(string)) error {
	if err := id.check(); err != nil {
		return err
	}
	c, ready, err := env.Enter(ctx, name)
	if err != nil {
		return err
	}
	defer c.Close()
	issued, err := issueKubeconfig(ctx, c, id, ready[0])
	if err != nil {
		return err
	}
	issued.Servers, issued.Private = []kubeconfig.Server{{Name: name, URL: "https://" + listener.Addr().String()}}, false
	if err := begin(issued); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()
	following.Go(func() {
		for provisioner.Sleep(ctx, observeEvery) == nil {
			_ = c.ObserveMasters(ctx) // the old list of nodes serves until one answers
		}
	})
	return proxy.Serve(ctx, listener, func() map[string]proxy.Dial { return apiServers(c) }, say)
}

func apiServers(c *cluster.Cluster) map[string]proxy.Dial {
	servers := map[string]proxy.Dial{}
	for _, n := range c.State().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() }) {
		servers[n.Name] = func(ctx context.Context) (net.Conn, error) {
			return c.DialMaster(ctx, n, cluster.APIAddress("127.0.0.1"))
		}
	}
	return servers
}
