//go:build lab

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hk/hk/e2e/lab/knot"
)

const recordTTL = 3 * time.Second

// nameServer is a Knot, and a client of it that keeps each answer for as long as it may.
type nameServer struct {
	address string

	mu     sync.Mutex
	cached []string
	until  time.Time
}

func (o *operator) startKnot() *nameServer {
	o.Helper()
	host := o.host("ns")
	o.install(host, "knot")
	o.put(host.Name, "/var/lib/knot/zone", knot.ZoneFile+"www 60 A 198.51.100.1\napi 60 TXT theirs\n* 60 A 198.51.100.2\n")
	o.put(host.Name, "/etc/knot/knot.conf", knot.Config(host.Address+"@53", "/var/lib/knot"))
	o.on(host.Name, "chown -R knot: /var/lib/knot; systemctl restart knot")
	o.env = append(o.env, "TSIG_SECRET="+knot.Secret)
	ns := &nameServer{address: net.JoinHostPort(host.Address, "53")}
	o.eventually("the name server", func() error { return same(ns.answer("www"), "198.51.100.1") })
	return ns
}

func (ns *nameServer) resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, ns.address)
	}}
}

// answer returns the addresses of a name in the zone, sorted.
func (ns *nameServer) answer(name string) string {
	addresses, _ := ns.resolver().LookupHost(context.Background(), name+"."+knot.Zone+".")
	return strings.Join(slices.Sorted(slices.Values(addresses)), " ")
}

// dial tries a name's addresses in turn, as kubectl does. It takes one that does not answer for a failure, since only one that has gone is silent.
func (ns *nameServer) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	name, port, _ := net.SplitHostPort(address)
	ns.mu.Lock()
	if time.Now().After(ns.until) {
		ns.until = time.Now().Add(recordTTL)
		ns.cached, err = ns.resolver().LookupHost(ctx, name+".")
	}
	addresses := slices.Clone(ns.cached)
	ns.mu.Unlock()
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	for _, host := range addresses {
		if conn, err = (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, network, net.JoinHostPort(host, port)); !errors.Is(err, syscall.ECONNREFUSED) {
			break
		}
	}
	return conn, err
}

// startReading uses the kubeconfig over a new connection each time, until the function that it returns is called.
func (o *operator) startReading(ns *nameServer) (finish func()) {
	o.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig())
	labCheck(o.T, err)
	o.equal("the kubeconfig's server", config.Host, "https://api."+knot.Zone+":6443")
	config.Dial = ns.dial
	client, err := rest.HTTPClientFor(config)
	labCheck(o.T, err)
	api, err := kubernetes.NewForConfigAndClient(config, client)
	labCheck(o.T, err)
	w := &writer{patience: usualPatience, put: func(ctx context.Context, _ string) error {
		utilnet.CloseIdleConnectionsFor(client.Transport)
		_, err := api.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
		return err
	}}
	stop := w.start("read", writeInterval)
	o.Cleanup(stop)
	return func() {
		stop()
		o.noneFailed("requests with the kubeconfig", w)
	}
}

// TestDNS keeps a cluster's names at a real name server, in a zone that has others' records too.
func TestDNS(t *testing.T) {
	o := newOperator(t, "named")
	o.makeKey()
	ns := o.startKnot()
	o.clusterFile(`api: {hostname: api.%[1]s}
ingress: {hostnames: [www.%[1]s, "*.apps.%[1]s"]}
dns: {zone: %[1]s, ttl: %[4]d, resolver: "%[2]s", rfc2136: {server: "%[2]s", keyName: %[3]s, secret: {fromEnv: TSIG_SECRET}}}
pools:
  - {name: master, roles: [master], count: 3, hetzner: {type: cx23}}`, knot.Zone, ns.address, knot.KeyName, int(recordTTL.Seconds()))
	addressesOf := func(s status, without string) string {
		var addresses []string
		for _, n := range slices.DeleteFunc(slices.Clone(s.Nodes), func(n nodeStatus) bool { return n.Name == without }) {
			addresses = append(addresses, n.Address)
		}
		return strings.Join(slices.Sorted(slices.Values(addresses)), " ")
	}
	follow := func(o *operator) {
		want := addressesOf(o.settled(3, 3, 0), "")
		o.equal("the API's name, and one under the wildcard", ns.answer("api")+", "+ns.answer("shop.apps"), want+", "+want)
	}

	o.step("a name that is taken is refused before any order", func(o *operator) {
		o.contains(o.exits(2, "create", "-f", "cluster.yaml"), "www."+knot.Zone, "hk overwrites no record")
		o.equal("machines", fmt.Sprint(len(o.machines())), "1")
		o.editFile("www."+knot.Zone+", ", "")
		o.must("create", "-f", "cluster.yaml")
		follow(o)
	})
	o.step("one kubeconfig works while all masters are replaced", func(o *operator) {
		o.login()
		finish := o.startReading(ns)
		o.editFile("cx23", "cx33")
		o.must("apply", "-f", "cluster.yaml", "--yes", "--allow-destroy")
		finish()
		s, _ := o.status()
		o.equal("the masters", fmt.Sprint(s.with("master")), fmt.Sprint([]string{o.node("master", 4), o.node("master", 5), o.node("master", 6)}))
		follow(o)
	})
	o.step("the daemon takes a dead master out", func(o *operator) {
		s, _ := o.status()
		daemon := o.start("daemon", "--interval", "3s", "-v")
		o.machine("stop", o.node("master", 4))
		o.eventually("the records", func() error { return same(ns.answer("api"), addressesOf(s, o.node("master", 4))) })
		o.says(daemon, "kind=done", "DNS records")
		daemon.stop(syscall.SIGTERM)
	})
	o.step("delete leaves only the others' records", func(o *operator) {
		o.must("delete", o.name, "--yes")
		// The stranger's wildcard answers for apps again only if no marker is left beneath that.
		text, _ := ns.resolver().LookupTXT(o.Context(), "api."+knot.Zone+".")
		o.equal("www, apps, api and its text", fmt.Sprint([]string{ns.answer("www"), ns.answer("shop.apps"), ns.answer("api")}, text), "[198.51.100.1 198.51.100.2 ] [theirs]")
	})
}
