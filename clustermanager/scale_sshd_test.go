package clustermanager

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/provisioner/distro"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts/transport"
)

// overSSH has hk use its real SSH client, to the address of serveSSH. A
// connection begins with the node's name, so no made-up address is ever dialled.
func (m *Manager) overSSH(address string) error {
	keys, err := remote.LoadKeys(remote.KeyOptions{Path: m.env().OwnKeyPath()})
	dial := func(ctx context.Context, name string, _ remote.Way) (net.Conn, error) {
		conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
		if err == nil {
			_, err = fmt.Fprintln(conn, name)
		}
		return conn, err
	}
	var dialer *remote.Dialer
	var first sync.Once
	m.Reach = func(target remote.Target, pins remote.Pins) cluster.Host {
		first.Do(func() { dialer = remote.NewDialer(remote.Options{Keys: keys, Pins: pins, Reach: dial}) })
		return dialer.Host(target)
	}
	return err
}

// serveSSH gives every machine an sshd, behind one port on loopback.
func (s *sim) serveSSH() (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.sshd(conn)
		}
	}()
	return listener.Addr().String()
}

// ownPin lets an sshd in to its own machine. The real client has checked the key by then.
type ownPin struct {
	remote.Pins
	m *machine
}

func (p ownPin) Pinned(string) []remote.Pin {
	return []remote.Pin{{Type: "ssh-ed25519", Fingerprint: p.m.sshKey}}
}

func (s *sim) sshd(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	var name string
	if _, err := fmt.Fscanln(conn, &name); err != nil {
		return
	}
	leave := s.visit()
	m := s.named(name)
	hostKey, err := ssh.ParsePrivateKey([]byte(m.read(hostKeyFile)))
	leave()
	if err != nil {
		s.t.Errorf("the host key of %s: %v", name, err)
		return
	}
	h := simHost{sim: s, target: remote.Target{Name: name, Address: m.Address.String()}, pins: ownPin{m: m}}
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		h.key = strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
		return nil, h.Connect(s.t.Context())
	}}
	config.AddHostKey(hostKey)
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		if opening.ChannelType() == "session" {
			go h.session(opening)
		} else {
			go h.forward(opening)
		}
	}
}

func (h simHost) forward(opening ssh.NewChannel) {
	var to struct {
		Host   string
		Port   uint32
		Origin []byte `ssh:"rest"`
	}
	_ = ssh.Unmarshal(opening.ExtraData(), &to)
	conn, err := h.DialContext(h.t.Context(), "tcp", net.JoinHostPort(to.Host, fmt.Sprint(to.Port)))
	if err != nil {
		_ = opening.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer func() { _ = conn.Close() }()
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(channel, conn)
		_ = channel.Close()
	}()
	_, _ = io.Copy(conn, channel)
}

func (h simHost) session(opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer func() { _ = channel.Close() }()
	request := <-requests
	if request == nil || request.Reply(true, nil) != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	if request.Type == "subsystem" {
		_ = sftp.NewRequestServer(channel, sftp.Handlers{FilePut: uploads{h}, FileCmd: uploads{h}}).Serve()
	} else if err := h.runner(channel); err != nil && !errors.Is(err, io.EOF) {
		h.t.Errorf("%s: %v", h.target.Name, err)
	}
}

// runner stands in for runner.sh, and is all that knows how a command travels.
func (h simHost) runner(channel ssh.Channel) error {
	in := bufio.NewReader(channel)
	_, err := in.Discard(len(transport.Runner()))
	number := func(text string) (n int) {
		if err == nil {
			n, err = strconv.Atoi(text)
		}
		return n
	}
	field := func() string {
		var size string
		if err == nil {
			size, err = in.ReadString(0)
		}
		text := make([]byte, number(strings.TrimSuffix(size, "\x00")))
		if err == nil {
			_, err = io.ReadFull(in, text)
		}
		return string(text)
	}
	token, _, job, _ := field(), field(), field(), field()
	c := remote.Command{Job: job, Script: strings.TrimPrefix(field(), distro.Library()), Vars: map[string]string{}}
	for range number(field()) {
		name := field()
		c.Vars[name] = field()
	}
	for range number(field()) {
		c.Args = append(c.Args, field())
	}
	if err != nil {
		return err
	}

	mark := func(word string) {
		_, _ = fmt.Fprintf(channel, "\036%s %s\n", token, word)
		_, _ = fmt.Fprintf(channel.Stderr(), "\036%s %s\n", token, word)
	}
	mark("begin")
	if job != "" {
		if _, err := in.ReadString('\n'); err != nil {
			return err
		}
		defer func() { _, _ = in.ReadString('\n') }()
		_, _ = io.WriteString(channel.Stderr(), strings.Repeat(jobOutput, jobLines))
	}
	out, verdict := []byte("/var/lib/hk/stage"), "exit 0"
	if c.Script != transport.Stage() {
		out, err = h.Run(h.t.Context(), c)
	}
	if err != nil {
		_, _ = fmt.Fprintln(channel.Stderr(), err)
		verdict = "exit 1"
	}
	_, _ = channel.Write(out)
	mark(verdict)
	return nil
}

// The model's scripts are silent, so each job prints this for hk to log and show.
const (
	jobOutput = "Unpacking a-package-of-some-kind (1.2.3-4+deb13u1) over (1.2.3-3) ...\n"
	jobLines  = 10
)

// uploads is the part of SFTP that hk uses.
type uploads struct{ simHost }

func (uploads) Filecmd(*sftp.Request) error { return nil }

func (u uploads) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	return upload{u.simHost, r.Filepath}, nil
}

type upload struct {
	simHost
	path string
}

func (u upload) WriteAt(p []byte, at int64) (int, error) {
	defer u.visit()()
	m := u.named(u.target.Name)
	content := []byte(m.read(u.path))
	content = append(content, bytes.Repeat([]byte{0}, max(0, int(at)+len(p)-len(content)))...)
	copy(content[at:], p)
	m.files[u.path] = file{content: string(content)}
	return len(p), nil
}
