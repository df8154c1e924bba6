package openstackapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Client uses the lab's control routes.
type Client struct{ base string }

// NewClient controls the API whose Keystone is at authURL.
func NewClient(authURL string) *Client {
	origin, _, _ := strings.Cut(authURL, "/identity")
	return &Client{strings.TrimSuffix(origin, "/") + "/_lab/"}
}

// Counts says how many requests have arrived.
func (c *Client) Counts(ctx context.Context) (counts Counts, err error) {
	err = c.post(ctx, "counts", nil, &counts)
	return counts, err
}

// Census lists what is not preinstalled as sorted "kind name". The description
// or the id stands in for a missing name. Rules count as part of their group.
func (c *Client) Census(ctx context.Context) (all []string, err error) {
	err = c.post(ctx, "census", nil, &all)
	return all, err
}

// Inject adds a fault.
func (c *Client) Inject(ctx context.Context, f Fault) error { return c.post(ctx, "faults", f, nil) }

// PageCap limits the length of pages. Zero lifts the limit.
func (c *Client) PageCap(ctx context.Context, n int) error { return c.post(ctx, "page-cap", n, nil) }

// Quota limits the number of servers.
func (c *Client) Quota(ctx context.Context, servers int) error {
	return c.post(ctx, "quota", servers, nil)
}

// FailBuilds makes the next n servers end in ERROR, and stay.
func (c *Client) FailBuilds(ctx context.Context, n int) error {
	return c.post(ctx, "fail-builds", n, nil)
}

// ExpireTokens ends every token issued so far.
func (c *Client) ExpireTokens(ctx context.Context) error {
	return c.post(ctx, "expire-tokens", nil, nil)
}

// Reset clears faults, the page cap, the quota and failing builds.
func (c *Client) Reset(ctx context.Context) error { return c.post(ctx, "reset", nil, nil) }

func (c *Client) post(ctx context.Context, route string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(resp.Body)
		return fmt.Errorf("%s: %s: %s", route, resp.Status, reason)
	}
	if out == nil {
		return nil
	}
	return json.NewDecoder(resp.Body).Decode(out)
}
