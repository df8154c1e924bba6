//go:build lab

package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hk/hk/e2e/lab/hetznerapi"
)

// TestKilledCreate builds stacked HA in spite of hk being killed again and again.
func TestKilledCreate(t *testing.T) {
	o := newOperator(t, "killed")
	create := []string{"create", o.name, "--ha"}
	o.step("create", func(o *operator) {
		labCheck(o.T, faults().Inject(o.Context(), hetznerapi.Fault{Request: "POST /servers", Times: 1, Lose: true}))
		o.killAt(os.Kill, "", "order server", create...)
		if code := o.killAt(os.Interrupt, "", "packages", create...); code != 130 {
			o.Fatalf("Ctrl-C gave exit code %d", code)
		}
		for _, step := range []string{"etcd", "kubeadm init", "kubeadm join"} {
			o.killAt(os.Kill, "", step, create...)
		}
		o.contains(o.exits(2, "create", o.name, "--ha", "-w", "2"), "other settings")
		o.must(create...)
		if machines := o.machines(); len(machines) != 4 {
			o.Fatalf("want 4 servers: %v", machines)
		}
		o.settled(3, 3, 1)
		o.podsTalk(o.node("master", 2), o.node("worker", 1))
	})

	o.step("a second apply changes and restarts nothing", func(o *operator) {
		before := o.processes()
		counts, err := faults().Counts(o.Context())
		labCheck(o.T, err)
		o.contains(o.must("apply", o.name), "needs no change")
		after, err := faults().Counts(o.Context())
		labCheck(o.T, err)
		if after.Writes != counts.Writes || after.Total-counts.Total > 10 {
			o.Errorf("the cloud's counts went from %+v to %+v", counts, after)
		}
		o.equal("processes", o.processes(), before)
	})
}

// TestOneNode builds a lone node from a mirror that misbehaves, and then gives it a worker.
func TestOneNode(t *testing.T) {
	o := newOperator(t, "one")
	gateway := os.Getenv("HK_LAB_GATEWAY")
	upstream, err := url.Parse(os.Getenv("HK_MIRRORS_FILES"))
	labCheck(t, err)
	var corrupt atomic.Bool
	o.env = []string{"HK_MIRRORS_FILES=" + o.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case corrupt.Load() && strings.HasSuffix(r.URL.Path, "/kubelet"):
			_, _ = w.Write([]byte("not the kubelet"))
		case strings.Contains(r.URL.Path, "/kubeadm") && !strings.HasPrefix(r.RemoteAddr, gateway+":"):
			http.Error(w, "not from your address", http.StatusForbidden)
		default:
			httputil.NewSingleHostReverseProxy(upstream).ServeHTTP(w, r)
		}
	})).URL}
	master := o.withDefaultAddons().node("master", 1)

	o.step("a wrong checksum stops it, and a 403 does not", func(o *operator) {
		o.contains(o.exits(2, "create", o.name, "--kubernetes-version", "1.34.99"), "1.34.99", "404")
		corrupt.Store(true)
		o.contains(o.exits(1, "create", o.name, "-w", "0"), master+": downloads", "wrong checksum", "/kubelet", "log:", "billed:", "resume: hk cluster apply one")
		corrupt.Store(false)
		o.must("apply", o.name)
		o.contains(o.run("", "grep", "-rh", "so hk uploads it", o.hkHome()).stdout, "/kubeadm")
		o.settled(1, 1, 0)
		o.podsTalk(master)
		o.equal("taints", o.kubectl("get", "node", master, "-o", "jsonpath={.spec.taints}"), "")
	})

	o.step("it serves a claim, and kubectl top", func(o *operator) {
		o.statefulSet()
		o.equal("the volume", o.inDB("echo kept >note; cat note"), "kept\n")
		o.eventually("figures", func() error { return o.tryKubectl("", "top", "node", master).err() })
	})

	o.step("a killed add-worker is resumed, not repeated", func(o *operator) {
		o.killAt(os.Kill, "", "packages", "add-worker")
		o.contains(o.colleague().exits(2, "add-worker", o.name), "holds the lease", "add-worker")
		o.must("add-worker")
		o.settled(1, 1, 1)
		o.podsTalk(master, o.node("worker", 1))
	})

	o.step("a changed host key is refused", func(o *operator) {
		o.on(o.node("worker", 1), "rm /etc/ssh/ssh_host_*; ssh-keygen -A; systemctl restart ssh")
		o.contains(o.exits(3, "status"), "host key")
	})

	o.step("without its only master, there is never a fresh cluster", func(o *operator) {
		o.machine("destroy", master)
		o.contains(o.exits(2, "apply", o.name, "--yes", "--allow-destroy"), "backup")
		if machines := o.machines(); len(machines) != 1 {
			o.Fatalf("something was ordered: %v", machines)
		}
		o.must("delete", o.name, "--yes")
	})
}

// serve starts a server on the lab's gateway, where nodes can reach it.
func (o *operator) serve(handler http.Handler) *httptest.Server {
	server := o.unstarted(handler)
	server.Start()
	return server
}

func (o *operator) unstarted(handler http.Handler) *httptest.Server {
	listener, err := net.Listen("tcp", os.Getenv("HK_LAB_GATEWAY")+":0")
	labCheck(o.T, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	o.Cleanup(server.Close)
	return server
}
