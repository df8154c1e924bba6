package hetznerapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

const testKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"

// bench sends raw requests, as a client that checks nothing would.
type bench struct {
	t     *testing.T
	api   *Server
	hosts *Memory
	token string
}

type answer struct {
	status int
	header http.Header
	text   string

	Error          schema.Error
	Meta           schema.Meta
	Action         schema.Action
	Server         schema.Server
	Servers        []schema.Server
	Firewall       schema.Firewall
	PlacementGroup schema.PlacementGroup `json:"placement_group"`
	RootPassword   *string               `json:"root_password"`
}

func newBench(t *testing.T) *bench {
	hosts := &Memory{}
	api := New(hosts, Options{Tokens: []string{"one", "two"}})
	t.Cleanup(api.Close)
	return &bench{t, api, hosts, "one"}
}

// start sends a request such as "GET /servers", and leaves its actions running.
func (b *bench) start(request, body string) answer {
	b.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequestWithContext(b.t.Context(), method, "/v1"+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+b.token)
	w := httptest.NewRecorder()
	b.api.ServeHTTP(w, r)
	a := answer{status: w.Code, header: w.Header(), text: w.Body.String()}
	if err := json.Unmarshal(w.Body.Bytes(), &a); err != nil && w.Code != http.StatusNoContent {
		b.t.Fatalf("%s: %v in %q", request, err, a.text)
	}
	return a
}

// want sends a request, lets its actions end, and checks its error code.
func (b *bench) want(code, request, body string) answer {
	b.t.Helper()
	a := b.start(request, body)
	b.api.working.Wait()
	if a.Error.Code != code || (a.status >= http.StatusBadRequest) != (code != "") {
		b.t.Fatalf("%s %.200s: got %d %.300s, want %q", request, body, a.status, a.text, code)
	}
	return a
}

func (b *bench) equal(what string, got, want any) {
	b.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// order is a valid request for a server. Later fields override earlier ones.
func order(name, fields string) string {
	return fmt.Sprintf(`{"name":%q,"server_type":"cx23","image":"debian-13"%s}`, name, fields)
}

func at(format string, id int64) string { return fmt.Sprintf(format, id) }

func TestTokensOpenOneProjectEach(t *testing.T) {
	b := newBench(t)
	path := at("/servers/%d", b.want("", "POST /servers", order("a", "")).Server.ID)

	b.token = ReadOnly("one")
	b.want("", "GET "+path, "")
	b.want("forbidden", "DELETE "+path, "")
	b.token = "two"
	b.equal("servers", len(b.want("", "GET /servers", "").Servers), 0)
	b.want("not_found", "DELETE "+path, "")
	for _, b.token = range []string{"", "three", ReadOnly("three")} {
		b.equal("status", b.want("unauthorized", "GET /servers", "").status, 401)
	}
}

func TestBadRequests(t *testing.T) {
	b := newBench(t)
	b.want("", "POST /servers", order("taken", `,"user_data":"`+strings.Repeat("x", 32<<10)+`"`))
	b.want("", "POST /ssh_keys", `{"name":"k","public_key":"`+testKey+`"}`)
	for _, fields := range []string{
		`"name":"under_score"`, `"name":""`, `"datacenter":"fsn1-dc14"`, `"location":"ber1"`, `"location":"ash"`,
		`"server_type":"cx99"`, `"server_type":"cx22"`, `"server_type":"cpx21"`, `"image":"plan-9"`,
		`"ssh_keys":[1]`, `"firewalls":[{"firewall":1}]`, `"placement_group":1`,
		`"labels":{"a":"b+c"}`, `"labels":{"a/b/c":""}`, `"labels":{"-a":""}`, `"labels":{"hetzner.cloud/a":""}`,
		`"labels":{"a":"` + strings.Repeat("x", 64) + `"}`, `"user_data":"` + strings.Repeat("x", 32<<10+1) + `"`,
	} {
		b.want("invalid_input", "POST /servers", order("a", ","+fields))
	}
	for _, test := range [][3]string{
		{"invalid_input", "POST /servers", `{"name":"arm-image","server_type":"cx23","image":132}`},
		{"uniqueness_error", "POST /servers", order("taken", "")},
		{"uniqueness_error", "POST /ssh_keys", `{"name":"other","public_key":"` + testKey + ` comment"}`},
		{"invalid_input", "POST /ssh_keys", `{"name":"other","public_key":"garbage"}`},
		{"invalid_input", "POST /placement_groups", `{"name":"g","type":"pack"}`},
		{"invalid_input", "POST /networks", `{"name":"n","ip_range":"192.0.2.0/24"}`},
		{"invalid_input", "POST /volumes", `{"name":"v","size":9,"location":"fsn1"}`},
		{"invalid_input", "GET /servers?page=0"},
		{"invalid_input", "GET /servers?sort=colour"},
		{"invalid_input", "GET /servers?label_selector=a%3D%2B"},
		{"json_error", "POST /servers", "{"},
		{"deprecated_api_endpoint", "GET /actions"},
		{"deprecated_api_endpoint", "GET /datacenters"},
		{"not_found", "GET /servers/taken"},
		{"not_found", "GET /teapots"},
	} {
		b.want(test[0], test[1], test[2])
	}
	b.equal("machines reserved", len(b.hosts.machines), 1)
}

func TestPages(t *testing.T) {
	b := newBench(t)
	for i := range 60 {
		b.want("", "POST /servers", order(fmt.Sprint("s", i), fmt.Sprintf(`,"labels":{"third":"%d"}`, i%3)))
	}
	for query, want := range map[string]string{
		"":                            "25 from s0, next 2",
		"per_page=500":                "50 from s0, next 2",
		"per_page=50&page=2":          "10 from s50, next 0",
		"sort=id:desc":                "25 from s59, next 2",
		"label_selector=third%3D%3D1": "20 from s1, next 0",
		"name=s7":                     "1 from s7, next 0",
	} {
		a := b.want("", "GET /servers?"+query, "")
		b.equal(query, fmt.Sprintf("%d from %s, next %d", len(a.Servers), a.Servers[0].Name, a.Meta.Pagination.NextPage), want)
	}
	b.equal("past the end", len(b.want("", "GET /servers?page=9223372036854775807", "").Servers), 0)
}

func TestSelectors(t *testing.T) {
	labels := map[string]string{"hk/id": "1", "env": "prod", "empty": ""}
	for text, want := range map[string]bool{
		"": true, "env": true, "!env": false, "!team": true, "hk/id=1": true, "hk/id==2": false, "empty=": true, "team=": false,
		"env!=prod": false, "team!=a": true, "env in (test, prod),hk/id=1": true, "env notin (test,prod)": false,
		"team notin (a)": true, "env, team": false,
	} {
		if s, err := parseSelector(text); err != nil || s.matches(labels) != want {
			t.Errorf("%q: got %v and %v, want it to match: %t", text, s, err, want)
		}
	}
	for _, text := range []string{",", "a,,b", "a in (b", "a b", "=a", "a=b=c"} {
		if _, err := parseSelector(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestRateLimitRefillsOneASecond(t *testing.T) {
	var a allowance
	start, header := time.Unix(1e9, 0), http.Header{}
	spent := func(after time.Duration) (n int) {
		for a.spend(start.Add(after), header) {
			n++
		}
		return n
	}
	got := fmt.Sprintln(spent(0), spent(999*time.Millisecond), spent(3*time.Second),
		header.Get("RateLimit-Limit"), header.Get("RateLimit-Remaining"), header.Get("RateLimit-Reset"), spent(24*time.Hour))
	if want := "3600 0 3 3600 0 1000003603 3600\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
