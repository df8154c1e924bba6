package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hk/hk/provisioner"
)

// ErrNotRunning says that nothing listens on a home folder's socket.
var ErrNotRunning = errors.New("no daemon is running")

// Client talks to the daemon of a home folder. An empty name stands for every cluster.
type Client struct{ Home string }

// Status returns what the daemon knows.
func (c Client) Status(ctx context.Context, name string) (Status, error) {
	return c.ask(ctx, http.MethodGet, "status", name)
}

// Order is pause, resume or reconcile.
func (c Client) Order(ctx context.Context, order, name string) (Status, error) {
	return c.ask(ctx, http.MethodPost, order, name)
}

func (c Client) ask(ctx context.Context, method, route, name string) (status Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err = c.read(ctx, method, route, name, func(answer *json.Decoder) error { return answer.Decode(&status) })
	return status, err
}

// Events calls each for every event from now on, until ctx ends or the daemon does.
func (c Client) Events(ctx context.Context, name string, each func(Event)) error {
	return c.read(ctx, http.MethodGet, "events", name, func(answer *json.Decoder) error {
		for {
			var e Event
			if err := answer.Decode(&e); err != nil {
				return fmt.Errorf("the daemon has stopped: %w", err)
			}
			each(e)
		}
	})
}

func (c Client) read(ctx context.Context, method, route, name string, use func(*json.Decoder) error) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://hk/v1/"+route+"?cluster="+url.QueryEscape(name), nil)
	if err != nil {
		return err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := (&net.Dialer{}).DialContext(ctx, "unix", Socket(c.Home))
		if err != nil {
			return nil, fmt.Errorf("%w for %s: start one with hk daemon (%w)", ErrNotRunning, c.Home, errors.Unwrap(err))
		}
		return conn, nil
	}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return provisioner.Refuse(errors.New(strings.TrimSpace(string(text))))
	}
	return use(json.NewDecoder(response.Body))
}
