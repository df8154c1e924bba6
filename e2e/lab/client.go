//go:build linux

package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/hk/hk/e2e/lab/machine"
)

var errDown = errors.New("the lab is not running: start it with hk-lab up")

// A Client controls the running lab, from inside its network or outside.
type Client struct {
	http *http.Client
}

// NewClient returns a client. It connects at each call.
func NewClient() Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", controlSocket)
	}
	return Client{&http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

// Machines lists every machine, in order of name.
func (c Client) Machines(ctx context.Context) ([]machine.Info, error) {
	return call[[]machine.Info](ctx, c, http.MethodGet, "/machines", nil)
}

// Create makes a machine outside any cloud API, and returns once sshd answers.
func (c Client) Create(ctx context.Context, config machine.Config) (machine.Info, error) {
	body, err := json.Marshal(config)
	if err != nil {
		return machine.Info{}, err
	}
	return call[machine.Info](ctx, c, http.MethodPost, "/machines", body)
}

// Do carries out an action on the named machine.
func (c Client) Do(ctx context.Context, action Action, name string) error {
	query := url.Values{"name": {name}, "action": {string(action)}}
	_, err := call[struct{}](ctx, c, http.MethodPost, "/machine?"+query.Encode(), nil)
	return err
}

func (c Client) machine(ctx context.Context, name string) (machine.Info, error) {
	return call[machine.Info](ctx, c, http.MethodGet, "/machine?name="+url.QueryEscape(name), nil)
}

func (c Client) session(ctx context.Context) (session, error) {
	return call[session](ctx, c, http.MethodGet, "/session", nil)
}

func call[T any](ctx context.Context, c Client, method, path string, body []byte) (T, error) {
	var result T
	if err := requireRoot(); err != nil {
		return result, err
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://lab"+path, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	response, err := c.http.Do(request)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) {
		return result, errDown
	}
	if err != nil {
		return result, err
	}
	answer, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return result, err
	}
	if response.StatusCode != http.StatusOK {
		return result, errors.New(strings.TrimSpace(string(answer)))
	}
	err = json.Unmarshal(answer, &result)
	return result, err
}
