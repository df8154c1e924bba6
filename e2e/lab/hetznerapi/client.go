package hetznerapi

import (
	"context"
	"strings"
	"time"

	"github.com/hk/hk/e2e/lab/controls"
)

// Client reads a Server's counters and injects its faults. Faults hold for
// every project, until they are used up or Reset.
type Client struct{ routes controls.Client }

// NewClient returns the client for the API at endpoint, as in HCLOUD_ENDPOINT.
func NewClient(endpoint string) *Client {
	return &Client{controls.New(strings.TrimSuffix(strings.TrimRight(endpoint, "/"), "/v1"))}
}

// Counts returns how many requests the API has had. Reset does not clear them.
func (c *Client) Counts(ctx context.Context) (Counts, error) {
	var counts Counts
	err := c.routes.Call(ctx, "counts", nil, &counts)
	return counts, err
}

// UserData returns what the named server was ordered with.
func (c *Client) UserData(ctx context.Context, server string) (string, error) {
	var data string
	err := c.routes.Call(ctx, "user-data", server, &data)
	return data, err
}

// Inject delays requests, answers them with an error, or loses their replies.
func (c *Client) Inject(ctx context.Context, f Fault) error {
	return c.routes.Call(ctx, "inject", f, nil)
}

// SetRateRemaining leaves each project that many requests. They refill at one a second.
func (c *Client) SetRateRemaining(ctx context.Context, requests int) error {
	return c.routes.Call(ctx, "rate-remaining", requests, nil)
}

// SetServerQuota limits how many servers each project may hold.
func (c *Client) SetServerQuota(ctx context.Context, servers int) error {
	return c.routes.Call(ctx, "quota", servers, nil)
}

// SellOut makes a location refuse orders.
func (c *Client) SellOut(ctx context.Context, s SoldOut) error {
	return c.routes.Call(ctx, "sell-out", s, nil)
}

// FailCreate makes the next create action fail. Each call dooms one more.
func (c *Client) FailCreate(ctx context.Context, f CreateFailure) error {
	return c.routes.Call(ctx, "fail-create", f, nil)
}

// SlowActions makes every new action take that much longer.
func (c *Client) SlowActions(ctx context.Context, by time.Duration) error {
	return c.routes.Call(ctx, "slow-actions", by, nil)
}

// CapPages limits how many items a page holds, whatever a client asks for.
func (c *Client) CapPages(ctx context.Context, items int) error {
	return c.routes.Call(ctx, "page-cap", items, nil)
}

// HoldFirewalls answers that many deletions of an unused firewall with resource_in_use.
func (c *Client) HoldFirewalls(ctx context.Context, tries int) error {
	return c.routes.Call(ctx, "hold-firewalls", tries, nil)
}

// Retire withdraws a server type from sale. Servers of that type stay.
func (c *Client) Retire(ctx context.Context, serverType string) error {
	return c.routes.Call(ctx, "retire", serverType, nil)
}

// WithdrawImage deletes a system image. The servers that were made from it stay, and name none.
func (c *Client) WithdrawImage(ctx context.Context, name string) error {
	return c.routes.Call(ctx, "withdraw-image", name, nil)
}

// AgeServers has every server be ordered so much earlier.
func (c *Client) AgeServers(ctx context.Context, by time.Duration) error {
	return c.routes.Call(ctx, "age-servers", by, nil)
}

// Reset removes every fault, and refills the rate limit.
func (c *Client) Reset(ctx context.Context) error { return c.routes.Call(ctx, "reset", nil, nil) }
