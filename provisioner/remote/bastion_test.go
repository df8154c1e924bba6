//go:build linux

package remote

import (
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

func TestDialsThroughABastionAreBoundedAndEachHostIsPinned(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	servers := []*server{o.serve(&server{}), o.serve(&server{})}
	gate, config := listen(t), &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return &ssh.Permissions{}, nil }}
	config.AddHostKey(newSigner(t))
	var mu sync.Mutex
	var dialling, most int
	count := func(by int) {
		mu.Lock()
		defer mu.Unlock()
		dialling += by
		most = max(most, dialling)
	}
	go accept(gate, func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for request := range channels {
			go func() {
				count(1)
				time.Sleep(100 * time.Millisecond) // so that dials overlap
				count(-1)
				new(server).forward(request)
			}()
		}
	})

	d := o.dialer()
	var group errgroup.Group
	for i := range 3 * maxBastionDials {
		target := own(servers[i%2])
		target.Name, target.Bastion = fmt.Sprint("host", i), gate.Addr().String()
		group.Go(func() error { return d.Host(target).Connect(t.Context()) })
	}
	check(t, group.Wait())
	count(0)
	if most > maxBastionDials {
		t.Errorf("the bastion had %d dials at once", most)
	}
	for i := range 3 * maxBastionDials {
		equal(t, "pin", fmt.Sprint(o.pins.Pinned(fmt.Sprint("host", i))), fmt.Sprint([]Pin{pinOf(servers[i%2].hostKeys[0].PublicKey())}))
	}
}
