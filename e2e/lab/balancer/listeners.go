package balancer

import (
	"context"
	"net"
	"slices"
)

// Listeners are the services that one load balancer is running.
type Listeners map[Service]net.Listener

// Become starts and ends services. Those that stay keep their connections.
func (l Listeners) Become(ctx context.Context, wanted []*Balancer, listen func(ctx context.Context, port int) (net.Listener, error)) error {
	for service, listener := range l {
		if !slices.ContainsFunc(wanted, func(b *Balancer) bool { return b.Service == service }) {
			_ = listener.Close()
			delete(l, service)
		}
	}
	for _, b := range wanted {
		if l[b.Service] != nil {
			continue
		}
		listener, err := listen(ctx, b.Port)
		if err != nil {
			return err
		}
		l[b.Service] = listener
		go b.Serve(ctx, listener)
	}
	return nil
}
