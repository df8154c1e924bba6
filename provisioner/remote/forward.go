package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"golang.org/x/crypto/ssh"
)

// DialContext opens a TCP connection from the node. As with net.Dialer, ctx
// bounds the dial and not the connection.
func (h *Host) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return withLink(ctx, h, func(l *link) (net.Conn, error) {
		return l.forward(ctx, network, address)
	})
}

func (l *link) forward(ctx context.Context, network, address string) (net.Conn, error) {
	channel, err := l.client.DialContext(ctx, network, address)
	if err == nil {
		return detach(channel), nil
	}
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case !refused:
		err = l.blame(ctx, err)
	case refusal.Reason == ssh.Prohibited, refusal.Reason == ssh.UnknownChannelType:
		err = fmt.Errorf("%w; set AllowTcpForwarding yes in its sshd_config, and check PermitOpen and the key's options in authorized_keys", ErrNoForwarding)
	}
	return nil, fmt.Errorf("connect to %s over SSH: %w", address, err)
}

// detach puts a pipe in front of an SSH channel. The channel has no deadlines,
// and closing it ends a blocked Read only once the peer agrees.
func detach(channel net.Conn) net.Conn {
	near, far := net.Pipe()
	// The user of near sees a failed copy as the end of the connection.
	go func() {
		_, _ = io.Copy(channel, far)
		_ = channel.Close()
		// A late write must not block a user who has yet to read the rest.
		_, _ = io.Copy(io.Discard, far)
	}()
	go func() {
		_, _ = io.Copy(far, channel)
		_ = far.Close()
	}()
	return near
}
