//go:build linux

package remote

import (
	"crypto/ed25519"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

type pinStore struct {
	mu    sync.Mutex
	pins  map[string][]Pin
	known map[string]bool
	err   error
}

func (s *pinStore) Pinned(name string) []Pin {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pins[name]
}

func (s *pinStore) Pin(name string, p Pin, known bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pins[name], s.known[name] = []Pin{p}, known
	return s.err
}

// operator is someone with a home folder, a key and a store of pins.
type operator struct {
	t    *testing.T
	home string
	keys *Keys
	pins *pinStore
}

func newOperator(t *testing.T) *operator {
	t.Helper()
	o := &operator{t: t, home: t.TempDir(), pins: &pinStore{pins: map[string][]Pin{}, known: map[string]bool{}}}
	o.keys = must(GenerateKey(filepath.Join(o.home, "key")))(t)
	return o
}

// dialer returns a new hk's dialer, with the pauses shortened.
func (o *operator) dialer() *Dialer {
	d := NewDialer(Options{Keys: o.keys, Pins: o.pins, Home: o.home})
	d.timing.poll, d.timing.afterHandshake, d.timing.afterLogin = 10*time.Millisecond, 10*time.Millisecond, 10*time.Millisecond
	o.t.Cleanup(func() { _ = d.Close() })
	return d
}

// serve starts s, by default with the operator's key authorized.
func (o *operator) serve(s *server) *server {
	if s.authorized == nil {
		s.authorized = o.keys.primary.signer.PublicKey()
	}
	if s.hostKeys == nil {
		s.hostKeys = []ssh.Signer{newSigner(o.t)}
	}
	s.start(o.t)
	return s
}

// cloud pins the server's last host key, and returns it as a cloud server.
func (o *operator) cloud(name string, s *server) Target {
	check(o.t, o.pins.Pin(name, pinOf(s.hostKeys[len(s.hostKeys)-1].PublicKey()), false))
	return Target{Name: name, Address: "127.0.0.1", Port: s.port, User: s.user}
}

func (o *operator) writeSSH(name, text string) string {
	return writeFile(o.t, filepath.Join(o.home, ".ssh", name), text)
}

func own(s *server) Target {
	return Target{Name: "own", Address: "127.0.0.1", Port: s.port, User: s.user, Own: true}
}

// node starts s as a cloud server and returns its host.
func node(t *testing.T, s *server) *Host {
	o := newOperator(t)
	return o.dialer().Host(o.cloud("node", o.serve(s)))
}

func newEd25519(t *testing.T) ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	return key
}

func newSigner(t *testing.T) ssh.Signer { return signerOf(t, newEd25519(t)) }

func signerOf(t *testing.T, key any) ssh.Signer { return must(ssh.NewSignerFromKey(key))(t) }

func startAgent(t *testing.T, keys ...any) (socket string) {
	ring := agent.NewKeyring()
	for _, key := range keys {
		check(t, ring.Add(agent.AddedKey{PrivateKey: key}))
	}
	// A test's own folder can be too long a name for a socket.
	dir := must(os.MkdirTemp("", "agent"))(t)
	listener := must(net.Listen("unix", filepath.Join(dir, "s")))(t)
	t.Cleanup(func() { check(t, errors.Join(listener.Close(), os.RemoveAll(dir))) })
	go accept(listener, func(conn net.Conn) { _ = agent.ServeAgent(ring, conn) })
	return listener.Addr().String()
}

func listen(t *testing.T) net.Listener {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func accept(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			serve(conn)
			_ = conn.Close()
		}()
	}
}

// busyDir is a temporary folder in which a script may still be writing when
// the test ends.
func busyDir(t *testing.T) string {
	dir := must(os.MkdirTemp("", "remote"))(t)
	t.Cleanup(func() { eventually(t, dir+" is removed", func() bool { return os.RemoveAll(dir) == nil }) })
	return dir
}

func writeFile(t *testing.T, path, text string) string {
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// writeExecutable leaves the writing to a child. A file that this process had
// open while another test forked could not be executed.
func writeExecutable(t *testing.T, path, text string) {
	check(t, exec.Command("install", "-m", "700", writeFile(t, path+".txt", text), path).Run())
}

func readFile(t *testing.T, path string) string { return string(must(os.ReadFile(path))(t)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.300v, want %.300v", what, any(got), any(want))
	}
}

// failed wants err to match target, unless that is nil, and to hold each phrase.
func failed(t *testing.T, err, target error, phrases ...string) {
	t.Helper()
	if err == nil || (target != nil && !errors.Is(err, target)) {
		t.Fatalf("got error %v, want %v %q", err, target, phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("error %q lacks %q", err, phrase)
		}
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// held is a script that counts its runs, says "started", and waits to be
// let go or for its folder to be removed.
type held struct {
	t   *testing.T
	dir string
}

func newHeld(t *testing.T) held { return held{t, busyDir(t)} }

func (h held) command(job string, output func(string)) Command {
	return Command{Job: job, Output: output, Vars: map[string]string{"dir": h.dir}, Script: `
		echo start >>"$dir/log"; echo early; echo started >&2
		until [[ -e $dir/go ]]; do [[ -d $dir ]]; sleep 0.02; done
		echo late; echo finished >&2; echo end >>"$dir/log"`}
}

func (h held) letGo() { writeFile(h.t, filepath.Join(h.dir, "go"), "") }

func (h held) log() string {
	return strings.Join(strings.Fields(readFile(h.t, filepath.Join(h.dir, "log"))), " ")
}

// finish lets the script go and waits for it, for a test that lost sight of it.
func (h held) finish() {
	h.letGo()
	eventually(h.t, "the script ends", func() bool { return strings.HasSuffix(h.log(), "end") })
}

// on returns an Output that acts when a line comes.
func on(want string, act func()) func(string) {
	return func(line string) {
		if strings.Contains(line, want) {
			act()
		}
	}
}
