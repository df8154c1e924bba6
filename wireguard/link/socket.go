package link

import (
	"net"
	"net/netip"
	"sync/atomic"

	"golang.zx2c4.com/wireguard/conn"
)

// socket is a conn.Bind that takes a packet at a time. wireguard-go's own
// batches them, and holds 24 MiB of buffers for that in each link.
type socket struct{ udp atomic.Pointer[net.UDPConn] }

func (s *socket) Open(port uint16) ([]conn.ReceiveFunc, uint16, error) {
	udp, err := net.ListenUDP("udp", &net.UDPAddr{Port: int(port)})
	if err != nil {
		return nil, 0, err
	}
	_ = udp.SetReadBuffer(4 << 20) // the system may allow less
	s.udp.Store(udp)
	receive := func(packets [][]byte, sizes []int, from []conn.Endpoint) (int, error) {
		size, source, err := udp.ReadFromUDPAddrPort(packets[0])
		if err != nil {
			return 0, err
		}
		sizes[0], from[0] = size, &conn.StdNetEndpoint{AddrPort: netip.AddrPortFrom(source.Addr().Unmap(), source.Port())}
		return 1, nil
	}
	return []conn.ReceiveFunc{receive}, udp.LocalAddr().(*net.UDPAddr).AddrPort().Port(), nil
}

func (s *socket) Send(packets [][]byte, to conn.Endpoint) error {
	udp := s.udp.Load()
	if udp == nil {
		return net.ErrClosed
	}
	for _, packet := range packets {
		if _, err := udp.WriteToUDPAddrPort(packet, to.(*conn.StdNetEndpoint).AddrPort); err != nil {
			return err
		}
	}
	return nil
}

func (s *socket) Close() error {
	if udp := s.udp.Swap(nil); udp != nil {
		return udp.Close()
	}
	return nil
}

func (*socket) ParseEndpoint(text string) (conn.Endpoint, error) {
	endpoint, err := netip.ParseAddrPort(text)
	return &conn.StdNetEndpoint{AddrPort: endpoint}, err
}

func (*socket) SetMark(uint32) error { return nil }
func (*socket) BatchSize() int       { return 1 }
