// Package remote is hk's SSH transport: it logs in to nodes, checks their host
// keys, runs scripts as root, uploads files and carries TCP connections.
package remote

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// The failures that callers tell apart with errors.Is.
var (
	ErrHostKey      = errors.New("host key not accepted")
	ErrLogin        = errors.New("login refused")
	ErrSudo         = errors.New("cannot become root with sudo")
	ErrNoForwarding = errors.New("sshd forbids TCP forwarding")
)

// Target says how to reach a node.
type Target struct {
	// Name is the node's name. There is one connection for each.
	Name    string
	Address string
	// Port and User default to those of ~/.ssh/config when Own, else 22 and root.
	Port int
	User string
	// Bastion is [user@]host[:port]. It defaults to ProxyJump when Own. A
	// bastion counts as one of the user's own hosts, except that its pins,
	// once it has some, overrule known_hosts.
	Bastion string
	// Own marks the user's own host, to which ~/.ssh/config, known_hosts, the
	// user's other keys and trust on first use apply. Any other host is
	// accepted only by its pins.
	Own bool
}

// Options configures a Dialer.
type Options struct {
	Keys *Keys
	Pins Pins
	// Home is the folder that holds .ssh. When empty, nothing there is read.
	Home string
	// Reach, if set, opens each node's connection. direct is the way that its Target describes.
	Reach func(ctx context.Context, name string, direct Way) (net.Conn, error)
}

// Way opens a connection to a node's sshd.
type Way func(context.Context) (net.Conn, error)

// timing holds the transport's deadlines and pauses.
type timing struct {
	tcp, handshake time.Duration
	// keepalive is the time between probes; see silentProbes.
	keepalive time.Duration
	// poll is the pause after a closed port, which sshd knows nothing of.
	poll time.Duration
	// sshd's PerSourcePenalties charge 1 s for leaving before login and 5 s for
	// a failed one. With longer pauses than that, the charges never add up.
	afterHandshake, afterLogin time.Duration
	// refusals is how long a booting server may show a wrong key or refuse ours.
	refusals time.Duration
	// redial is how long a job's node may stay away.
	redial time.Duration
}

// Dialer keeps one connection for each node and bastion. It is safe for
// concurrent use, as are its hosts.
type Dialer struct {
	options Options
	timing  timing

	mu       sync.Mutex
	hosts    map[string]*Host
	bastions map[string]*Host
	closed   bool
}

// NewDialer returns a Dialer with no connections yet.
func NewDialer(o Options) *Dialer {
	return &Dialer{
		options: o,
		timing: timing{
			tcp:            5 * time.Second,
			handshake:      15 * time.Second,
			keepalive:      4 * time.Second,
			poll:           250 * time.Millisecond,
			afterHandshake: 2 * time.Second,
			afterLogin:     6 * time.Second,
			refusals:       2 * time.Minute,
			redial:         2 * time.Minute,
		},
		hosts:    map[string]*Host{},
		bastions: map[string]*Host{},
	}
}

// Host returns the host for t, without connecting. A target that differs from
// the last one of its name closes and replaces that host.
func (d *Dialer) Host(t Target) *Host {
	d.mu.Lock()
	defer d.mu.Unlock()
	if old := d.hosts[t.Name]; old != nil {
		if old.target == t {
			return old
		}
		old.close()
	}
	h := &Host{dialer: d, target: t, closed: d.closed}
	h.route = sync.OnceValues(func() (*route, error) { return resolve(t, d.options.Home) })
	d.hosts[t.Name] = h
	return h
}

// Retain closes and forgets the nodes that keep does not want.
func (d *Dialer) Retain(keep func(name string) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, h := range d.hosts {
		if !keep(name) {
			h.close()
			delete(d.hosts, name)
		}
	}
}

// bastion returns the host that everything routed through r shares.
func (d *Dialer) bastion(r *route) *Host {
	d.mu.Lock()
	defer d.mu.Unlock()
	if h := d.bastions[r.String()]; h != nil {
		return h
	}
	h := &Host{
		dialer: d,
		target: Target{Name: "bastion " + r.address(), Own: true},
		route:  func() (*route, error) { return r, nil },
		onward: semaphore.NewWeighted(maxBastionDials),
		closed: d.closed,
	}
	d.bastions[r.String()] = h
	return h
}

// Close ends every connection for good. Jobs keep running on their nodes.
func (d *Dialer) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	for _, h := range d.hosts {
		h.close()
	}
	for _, h := range d.bastions {
		h.close()
	}
	return nil
}
