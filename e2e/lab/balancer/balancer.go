// Package balancer is a cloud's TCP load balancer. It learns of a dead target
// only by its health checks, and tries no second one for a connection.
package balancer

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Service passes connections from Port to the targets' Target.
type Service struct {
	Port, Target  int
	ProxyProtocol bool
	// ReadyPath is asked for over HTTPS. Without one, a connection is the check.
	ReadyPath         string
	Interval, Timeout time.Duration
}

// Balancer runs one service.
type Balancer struct {
	Service
	Targets func() []netip.Addr
	Dial    func(ctx context.Context, to netip.AddrPort) (net.Conn, error)

	mu      sync.Mutex
	healthy []netip.Addr
	turn    int
}

// Serve runs until the listener is closed, and then ends every connection.
func (b *Balancer) Serve(ctx context.Context, listener net.Listener) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for ctx.Err() == nil {
			next := time.After(b.Interval)
			b.checkAll(ctx)
			<-next
		}
	}()
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go b.pass(ctx, client)
	}
}

func (b *Balancer) dial(ctx context.Context, target netip.Addr) (net.Conn, error) {
	return b.Dial(ctx, netip.AddrPortFrom(target, uint16(b.Target)))
}

func (b *Balancer) checkAll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	targets := b.Targets()
	var checks sync.WaitGroup
	for i := range targets {
		checks.Go(func() {
			if !b.works(ctx, targets[i]) {
				targets[i] = netip.Addr{}
			}
		})
	}
	checks.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.healthy = slices.DeleteFunc(targets, func(a netip.Addr) bool { return !a.IsValid() })
}

func (b *Balancer) works(ctx context.Context, target netip.Addr) bool {
	conn, err := b.dial(ctx, target)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	if b.ReadyPath == "" {
		return true
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+target.String()+b.ReadyPath, http.NoBody)
	if err != nil {
		return false
	}
	answer, err := (&http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // a cloud's check knows no CA
		DisableKeepAlives: true,
	}).RoundTrip(request)
	return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
}

func (b *Balancer) next() (netip.Addr, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.turn++; len(b.healthy) == 0 {
		return netip.Addr{}, false
	}
	return b.healthy[b.turn%len(b.healthy)], true
}

func (b *Balancer) pass(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	target, found := b.next()
	if !found {
		return
	}
	dialling, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	server, err := b.dial(dialling, target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if b.ProxyProtocol {
		from, to := netip.MustParseAddrPort(client.RemoteAddr().String()), netip.MustParseAddrPort(client.LocalAddr().String())
		_, _ = fmt.Fprintf(server, "PROXY TCP4 %s %s %d %d\r\n", from.Addr(), to.Addr(), from.Port(), to.Port())
	}
	go func() {
		_, _ = io.Copy(server, client)
		if tcp, ok := server.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}()
	_, _ = io.Copy(client, server)
}
