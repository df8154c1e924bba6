package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

var errNoAnswer = errors.New("connection timed out")

// simHost is SSH to one address of the world.
type simHost struct {
	*sim
	key    string
	target remote.Target
	pins   remote.Pins
}

// addHost gives the user a blank machine, and returns its address.
func (w *world) addHost(name string) string {
	address := netip.AddrFrom4([4]byte{192, 0, 2, byte(len(w.machines) + 1)})
	w.machines = append(w.machines, machine{sshKey: "SHA256:" + name, authorized: keysOf(owner, colleague), Machine: provisioner.Machine{Node: name, Address: address, Running: true}}.clone())
	return address.String()
}

func (h simHost) login() (*machine, error) {
	m := h.find(func(m *machine) bool { return m.address().String() == h.target.Address })
	if !m.up() || !h.leadsTo(m) {
		return nil, errNoAnswer
	}
	if !m.authorized[h.key] {
		return nil, errors.New("permission denied")
	}
	shown, pinned := remote.Pin{Type: "ssh-ed25519", Fingerprint: m.sshKey}, h.pins.Pinned(h.target.Name)
	if h.target.Own && len(pinned) == 0 {
		return m, h.pins.Pin(h.target.Name, shown, false)
	}
	if !slices.Contains(pinned, shown) {
		return nil, remote.ErrHostKey
	}
	return m, nil
}

func (h simHost) Connect(context.Context) error {
	defer h.visit()()
	_, err := h.login()
	return err
}

func (h simHost) Await(ctx context.Context, _ func(string)) error {
	for {
		if err := h.Connect(ctx); !errors.Is(err, errNoAnswer) || ctx.Err() != nil {
			return err
		}
		time.Sleep(5 * time.Second)
	}
}

func (h simHost) Resolved() (string, int) { return h.target.Address, 22 }

func (h simHost) Shell(context.Context, string, io.Reader, io.Writer, io.Writer) (int, error) {
	return 0, errors.ErrUnsupported
}

func (h simHost) Stage(_ context.Context, content io.Reader) (string, error) {
	defer h.visit()()
	m, err := h.login()
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(content)
	path := "/var/lib/hk/staged/" + node.Sum(data)
	m.files[path] = file{content: string(data)}
	return path, err
}

func (h simHost) Run(ctx context.Context, c remote.Command) ([]byte, error) {
	defer h.visit()()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// A goroutine that waits for a mutex stops the clock, and hk holds one while it reads.
	if c.Script != scripts.Read {
		h.work(h.target.Name, fmt.Sprint(c.Job, len(c.Script)))
	}
	m, err := h.login()
	if err == nil && h.intercept != nil {
		err = cmp.Or(h.intercept(m, c), ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	run := &script{sim: h.sim, m: m, Command: c}
	if err := run.run(); err != nil {
		return run.out.Bytes(), &remote.ExitError{Code: 1, Stderr: err.Error()}
	}
	return run.out.Bytes(), nil
}

// DialContext reaches the node's balancer, or its own API server.
func (h simHost) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	defer h.visit()()
	m, err := h.login()
	if err != nil {
		return nil, err
	}
	if address != cluster.APIAddress("127.0.0.1") {
		m = h.balance(m)
	}
	if !h.apiReady(m) {
		return nil, errors.New("connection refused")
	}
	near, far := net.Pipe()
	h.conns = append(h.conns, near, far)
	go h.serveAPI(far, m, m.serving)
	return near, nil
}
