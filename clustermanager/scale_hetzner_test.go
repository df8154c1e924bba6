package clustermanager

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/hk/hk/e2e/lab/hetznerapi" //nolint:depguard // Requests can be counted only where the engine meets an API.
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/remote"
)

const simToken = "token-of-the-simulated-project"

// simHetzner is the lab's Hetzner API in front of the world's machines, for the real provider.
type simHetzner struct {
	hetznerapi.Memory
	world *sim
	api   *hetznerapi.Server
	// start is how long a server's create action takes.
	start     time.Duration
	addresses sync.Map
	requests  atomic.Int64
}

// atHetzner gives the world that API in the place of simCloud. The rules cost
// too much to check after each change to so many machines, and are lifted.
func (s *sim) atHetzner(start time.Duration) *simHetzner {
	h := &simHetzner{world: s, start: start}
	h.api = hetznerapi.New(h, hetznerapi.Options{Tokens: []string{simToken}})
	s.t.Cleanup(h.api.Close)
	s.doomed = true
	s.hk.Provide, s.hk.Client, s.hk.Token = nil, &http.Client{Transport: h}, givenToken
	return h
}

func givenToken() (provisioner.Token, error) { return provisioner.Token{Secret: simToken}, nil }

func (h *simHetzner) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.requests.Add(1)
	h.api.ServeHTTP(w, r)
}

// RoundTrip answers in memory, whatever the host.
func (h *simHetzner) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	reply := httptest.NewRecorder()
	h.ServeHTTP(reply, r)
	return reply.Result(), nil
}

func (h *simHetzner) Reserve(name string) (hetznerapi.Addresses, error) {
	addresses, err := h.Memory.Reserve(name)
	h.addresses.LoadOrStore(name, addresses)
	return addresses, err
}

// Boot is cloud-init, as far as the host key goes.
func (h *simHetzner) Boot(ctx context.Context, host hetznerapi.Host) error {
	var config struct {
		Keys map[string]string `json:"ssh_keys"`
	}
	unread := yaml.Unmarshal([]byte(host.UserData), &config)
	pin, err := remote.PinOf(config.Keys["ed25519_public"])
	if err := errors.Join(unread, err, provisioner.Sleep(ctx, h.start)); err != nil {
		return err
	}
	addresses, _ := h.addresses.Load(host.Name)
	id := strconv.FormatInt(host.ID, 10)
	m := machine{sshKey: pin.Fingerprint, authorized: keysOf(owner), Machine: provisioner.Machine{
		ID: id, ProviderID: "hcloud://" + id, Node: host.Name, Address: addresses.(hetznerapi.Addresses).IPv4, Running: true,
	}}.clone()
	m.write(hostKeyFile, config.Keys["ed25519_private"], 0o600)

	defer h.world.visit()()
	h.world.machines = append(h.world.machines, m)
	return h.Memory.Boot(ctx, host)
}
