package link

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/device"
	"golang.zx2c4.com/wireguard/tun/netstack"

	"github.com/hk/hk/wireguard"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a node on loopback that knows an operator peer's keys, and echoes on port 22.
func serve(t *testing.T, operatorPeer wireguard.Seed, first netip.Addr) Node {
	key, address := wireguard.Seed{1}.Key("node", 0), netip.MustParseAddr("10.240.0.1")
	tunnel, stack, err := netstack.CreateNetTUN([]netip.Addr{address}, nil, 1420)
	must(t, err)
	node := device.NewDevice(tunnel, conn.NewDefaultBind(), device.NewLogger(device.LogLevelSilent, ""))
	t.Cleanup(node.Close)
	config := fmt.Sprintf("private_key=%x\n", key[:])
	for n := range wireguard.OperatorKeys {
		public := operatorPeer.Key("shop", n).PublicKey()
		config += fmt.Sprintf("public_key=%x\nallowed_ip=%s/32\n", public[:], wireguard.OperatorAddress(first, n))
	}
	must(t, node.IpcSet(config))
	must(t, node.Up())
	listener, err := stack.ListenTCPAddrPort(netip.AddrPortFrom(address, 22))
	must(t, err)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(client, client) }()
		}
	}()
	settings, err := node.IpcGet()
	must(t, err)
	_, port, _ := strings.Cut(settings, "listen_port=")
	return Node{Key: key.PublicKey(), Address: address, Endpoint: netip.MustParseAddrPort("127.0.0.1:" + strings.Fields(port)[0])}
}

func TestTwoKeysOfOneMachineWorkAtOnce(t *testing.T) {
	seed, first := wireguard.Seed{2}, netip.MustParseAddr("10.240.255.247")
	node := serve(t, seed, first)
	var conns []io.ReadWriter
	for n := 1; n <= 2; n++ {
		l, err := Open(seed.Key("shop", n), wireguard.OperatorAddress(first, n))
		must(t, err)
		t.Cleanup(l.Close)
		conn, err := l.Dial(t.Context(), node, 22)
		must(t, err)
		conns = append(conns, conn)
	}
	sent := strings.Repeat("more than a packet ", 1000)
	for _, conn := range conns {
		_, err := io.WriteString(conn, sent)
		must(t, err)
		got := make([]byte, len(sent))
		if _, err := io.ReadFull(conn, got); err != nil || string(got) != sent {
			t.Fatalf("the echo differs: %v", err)
		}
	}

	stranger, err := Open(seed.Key("another cluster", 3), wireguard.OperatorAddress(first, 3))
	must(t, err)
	defer stranger.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := stranger.Dial(ctx, node, 22); err == nil || !strings.Contains(err.Error(), node.Endpoint.String()) {
		t.Fatalf("another cluster's key: %v", err)
	}
}
