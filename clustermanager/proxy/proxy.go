// Package proxy passes TCP connections on to the API servers that are ready, in turn.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	checkEvery = time.Second
	// answerTime is how long a server may take before its connections are ended.
	answerTime = 4 * time.Second
)

// Dial connects to one API server.
type Dial func(context.Context) (net.Conn, error)

type server struct {
	name string
	dial Dial
	// Guarded by the proxy's mu.
	ready bool
	conns map[net.Conn]bool
}

type proxy struct {
	say     func(string)
	mu      sync.Mutex
	servers []*server
	turn    int
}

// errNotReady is from a server that answers, and so can finish what it has begun.
var errNotReady = errors.New("it is not ready")

// Serve runs until ctx ends, and closes the listener. It keeps asking servers
// which there are, and tells say when one stops or starts being used.
func Serve(ctx context.Context, listener net.Listener, servers func() map[string]Dial, say func(string)) error {
	p := &proxy{say: say}
	working, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	defer work.Wait()
	defer cancel()
	context.AfterFunc(working, func() { _ = listener.Close() })

	p.follow(working, &work, servers)
	work.Go(func() {
		for pause(working) {
			p.follow(working, &work, servers)
		}
	})
	for {
		client, err := listener.Accept()
		if err != nil {
			if isOver(ctx) {
				return nil
			}
			return err
		}
		work.Go(func() { p.carry(working, client) })
	}
}

func isOver(ctx context.Context) bool { return ctx.Err() != nil }

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(checkEvery):
		return true
	}
}

// follow starts to watch each new server, for as long as it is listed.
func (p *proxy) follow(ctx context.Context, work *sync.WaitGroup, servers func() map[string]Dial) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, dial := range servers() {
		if slices.ContainsFunc(p.servers, func(s *server) bool { return s.name == name }) {
			continue
		}
		s := &server{name: name, dial: dial, ready: true, conns: map[net.Conn]bool{}}
		p.servers = append(p.servers, s)
		work.Go(func() {
			for listed := true; listed; listed = pause(ctx) && servers()[name] != nil {
				if err := check(ctx, dial); !isOver(ctx) {
					p.judge(s, err)
				}
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			p.servers = slices.DeleteFunc(p.servers, func(other *server) bool { return other == s })
			s.hangUp()
		})
	}
}

func check(ctx context.Context, dial Dial) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	transport := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return dial(ctx) },
		// Nothing is sent or believed but a status. Clients verify the server themselves.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true, TLSHandshakeTimeout: answerTime,
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://kubernetes/readyz", nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		return errNotReady
	}
	return nil
}

func (p *proxy) judge(s *server, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && !s.ready {
		p.say(s.name + " is back")
	} else if err != nil && s.ready {
		p.say(fmt.Sprintf("%s is left out: %v", s.name, err))
	}
	// Clients would wait for long on a server that has fallen silent.
	if s.ready = err == nil; !s.ready && !errors.Is(err, errNotReady) {
		s.hangUp()
	}
}

func (s *server) hangUp() {
	for conn := range s.conns {
		_ = conn.Close()
	}
}

// choices returns the ready servers, from the one whose turn it is, and then the others.
func (p *proxy) choices() []*server {
	p.mu.Lock()
	defer p.mu.Unlock()
	ready := slices.DeleteFunc(slices.Clone(p.servers), func(s *server) bool { return !s.ready })
	p.turn++
	first := p.turn % max(len(ready), 1)
	return slices.Concat(ready[first:], ready[:first], slices.DeleteFunc(slices.Clone(p.servers), func(s *server) bool { return s.ready }))
}

func (p *proxy) carry(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	for _, s := range p.choices() {
		dialling, cancel := context.WithTimeout(ctx, answerTime)
		conn, err := s.dial(dialling)
		if cancel(); err != nil {
			continue
		}
		p.mu.Lock()
		s.conns[client] = true
		p.mu.Unlock()
		stop := context.AfterFunc(ctx, func() { _ = client.Close() })

		go func() { _, _ = io.Copy(conn, client); _ = conn.Close() }()
		_, _ = io.Copy(client, conn)

		stop()
		p.mu.Lock()
		delete(s.conns, client)
		p.mu.Unlock()
		return
	}
}
