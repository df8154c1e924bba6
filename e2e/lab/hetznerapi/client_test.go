package hetznerapi

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func (b *bench) listen() (*httptest.Server, *Client) {
	web := httptest.NewServer(b.api)
	b.t.Cleanup(web.Close)
	return web, NewClient(web.URL + "/v1/")
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func TestFaultsAreCountedDownAndReset(t *testing.T) {
	b := newBench(t)
	_, lab := b.listen()
	ctx := t.Context()
	b.must(lab.Inject(ctx, Fault{Request: "GET /servers", After: 1, Times: 2, Code: "maintenance"}))
	for _, code := range []string{"", "maintenance", "maintenance", ""} {
		b.want("", "GET /locations", "")
		b.want(code, "GET /servers", "")
	}

	b.must(lab.SetServerQuota(ctx, 0))
	b.want("resource_limit_exceeded", "POST /servers", order("a", ""))
	b.must(lab.SellOut(ctx, SoldOut{Location: "nbg1"}))
	b.want("resource_unavailable", "POST /servers", order("a", ""))
	b.must(lab.Retire(ctx, "cx23"))
	b.want("invalid_input", "POST /servers", order("a", ""))
	b.must(lab.Inject(ctx, Fault{Code: "rate_limit_exceeded"}))
	b.equal("status", b.want("rate_limit_exceeded", "GET /pricing", "").status, 429)
	b.must(lab.SetRateRemaining(ctx, 0))

	b.must(lab.Reset(ctx))
	a := b.want("", "POST /servers", order("a", `,"user_data":"secret"`))
	b.equal("remaining", a.header.Get("RateLimit-Remaining"), 3599)
	b.equal("user data in the reply", strings.Contains(a.text, "secret"), false)
	data, err := lab.UserData(ctx, "a")
	b.must(err)
	b.equal("user data", data, "secret")
	counts, err := lab.Counts(ctx)
	b.must(err)
	b.equal("counts", counts, Counts{Total: 13, Writes: 4})
}

func TestLostReplyDoesTheWorkAndDelayDoesNot(t *testing.T) {
	b := newBench(t)
	web, lab := b.listen()
	post := func(ctx context.Context, name string) error {
		r, err := http.NewRequestWithContext(ctx, http.MethodPost, web.URL+"/v1/servers", strings.NewReader(order(name, "")))
		b.must(err)
		r.Header.Set("Authorization", "Bearer one")
		resp, err := web.Client().Do(r)
		if err == nil {
			b.must(resp.Body.Close())
		}
		return err
	}
	b.must(lab.Inject(t.Context(), Fault{Request: "POST /*", Times: 1, Lose: true}))
	b.must(lab.Inject(t.Context(), Fault{Request: "POST /*", Delay: time.Hour}))
	b.equal("reply lost", post(t.Context(), "lost") != nil, true)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	b.equal("delayed", errors.Is(post(ctx, "late"), context.DeadlineExceeded), true)
	b.equal("servers", len(b.want("", "GET /servers", "").Servers), 1)
}

func TestMistypedFaultsAreErrors(t *testing.T) {
	_, lab := newBench(t).listen()
	ctx := t.Context()
	_, noServer := lab.UserData(ctx, "nobody")
	for i, err := range []error{
		lab.Inject(ctx, Fault{Request: "/servers", Lose: true}), lab.Inject(ctx, Fault{Request: "GET /["}),
		lab.Inject(ctx, Fault{Times: 1}), lab.SellOut(ctx, SoldOut{Location: "ber1"}), lab.Retire(ctx, "cx99"), noServer,
	} {
		if err == nil {
			t.Errorf("mistake %d was accepted", i)
		}
	}
}
