// Package cloudflare keeps records in Cloudflare's DNS, through version 4 of its API.
package cloudflare

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/dns"
	tf "github.com/hk/hk/provisioner/terraform"
)

// Service is a zone in the account of an API token.
type Service struct {
	Zone string
	// Endpoint is empty for the real API.
	Endpoint string
	Token    func() (string, error)
	Env      provisioner.Env

	found cloud.Cache[zone]
}

type zone struct {
	ID          string
	NameServers []string `json:"name_servers"`
}

type record struct {
	ID      string `json:"id,omitempty"`
	Name    string `json:"name,omitempty"`
	Type    string `json:"type,omitempty"`
	Content string `json:"content,omitempty"`
	TTL     int    `json:"ttl,omitempty"`
	Proxied bool   `json:"proxied,omitempty"`
}

func (r record) value() string { return strings.Trim(r.Content, `"`) }

// batch is one transaction, which Cloudflare runs in this order.
type batch struct {
	Deletes []record `json:"deletes,omitempty"`
	Patches []record `json:"patches,omitempty"`
	Posts   []record `json:"posts,omitempty"`
}

func classify(f cloud.Failure, body []byte) cloud.Failure {
	var reply struct {
		Errors []struct {
			Code    int
			Message string
		}
	}
	if json.Unmarshal(body, &reply) == nil && len(reply.Errors) > 0 {
		f.Message = fmt.Sprintf("%s (%d)", reply.Errors[0].Message, reply.Errors[0].Code)
	}
	if f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden {
		f.Message = "Cloudflare does not allow this with the API token: " + f.Message + "; it needs Zone Read and DNS Write"
	}
	return f
}

// call decodes the result of a GET, or of a POST if there is a body.
func call[T any](ctx context.Context, s *Service, path string, body *batch) (result T, err error) {
	token, err := s.Token()
	if err != nil {
		return result, provisioner.Refuse(err)
	}
	method, form := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		form, _ = json.Marshal(body)
	}
	endpoint := strings.TrimSuffix(cmp.Or(s.Endpoint, "https://api.cloudflare.com/client/v4"), "/")
	request, err := http.NewRequestWithContext(ctx, method, endpoint+path, bytes.NewReader(form))
	if err != nil {
		return result, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "User-Agent": {"hk/" + s.Env.Version}}
	reply, err := cloud.API{Name: "Cloudflare", Classify: classify, Secrets: []string{token}}.Client(s.Env.Client).Do(request)
	if err != nil {
		return result, err
	}
	defer func() { _ = reply.Body.Close() }()
	var envelope struct {
		Success bool
		Result  T
	}
	if err := json.NewDecoder(reply.Body).Decode(&envelope); err != nil || !envelope.Success {
		return result, fmt.Errorf("the reply to %s %s is no success", method, path)
	}
	return envelope.Result, nil
}

func (s *Service) zone(ctx context.Context) (zone, error) {
	return s.found.Get(ctx, func(ctx context.Context) (zone, error) {
		zones, err := call[[]zone](ctx, s, "/zones?name="+url.QueryEscape(s.Zone), nil)
		if len(zones) != 1 {
			return zone{}, cmp.Or(err, dns.NoZone("the Cloudflare account of this token", s.Zone))
		}
		return zones[0], nil
	})
}

// NameServers implements dns.Service.
func (s *Service) NameServers(ctx context.Context) ([]string, error) {
	z, err := s.zone(ctx)
	return z.NameServers, err
}

// records needs one page, since that holds more than a name can have.
func (s *Service) records(ctx context.Context, name string) ([]record, error) {
	z, err := s.zone(ctx)
	if err != nil {
		return nil, err
	}
	found, err := call[[]record](ctx, s, "/zones/"+url.PathEscape(z.ID)+"/dns_records?per_page=5000&name.exact="+url.QueryEscape(name), nil)
	return cloud.Where(found, func(r record) bool { return r.Name == name }), err
}

// Read implements dns.Service.
func (s *Service) Read(ctx context.Context, name string) (sets []dns.Set, err error) {
	records, err := s.records(ctx, name)
	for _, r := range records {
		if !slices.ContainsFunc(sets, func(set dns.Set) bool { return set.Type == r.Type }) {
			sets = append(sets, dns.Set{Name: name, Type: r.Type, TTL: r.TTL})
		}
		set := cloud.First(sets, func(set dns.Set) bool { return set.Type == r.Type })
		if set.Values = append(set.Values, r.value()); r.Proxied {
			set.TTL = dns.FixedTTL
		}
	}
	return sets, err
}

// Write implements dns.Service. A new record is proxied if the user has turned that on for the others.
func (s *Service) Write(ctx context.Context, old, next dns.Set) error {
	records, err := s.records(ctx, next.Name)
	if err != nil {
		return err
	}
	var changes batch
	like := record{Name: next.Name, Type: next.Type, TTL: next.TTL}
	for _, r := range cloud.Where(records, func(r record) bool { return r.Type == next.Type && slices.Contains(old.Values, r.value()) }) {
		if r.Proxied {
			like.Proxied, like.TTL = true, r.TTL
		}
		if !slices.Contains(next.Values, r.value()) {
			changes.Deletes = append(changes.Deletes, record{ID: r.ID})
		} else if !r.Proxied && r.TTL != next.TTL {
			changes.Patches = append(changes.Patches, record{ID: r.ID, TTL: next.TTL})
		}
	}
	for i, content := range next.Quoted() {
		if like.Content = content; !slices.Contains(old.Values, next.Values[i]) {
			changes.Posts = append(changes.Posts, like)
		}
	}
	z, _ := s.zone(ctx) // records has found it
	_, err = call[batch](ctx, s, "/zones/"+url.PathEscape(z.ID)+"/dns_records/batch", &changes)
	return err
}

// Terraform implements dns.Service. Its provider takes the token from CLOUDFLARE_API_TOKEN.
func (s *Service) Terraform(m *tf.Module, set dns.Set, values tf.Fields) {
	if !m.Requires("cloudflare") {
		m.Require("cloudflare", "cloudflare/cloudflare", "~> 5.0")
		m.Data("cloudflare_zone", s.Zone).Set("filter", tf.Object(tf.Fields{"name": tf.Text(s.Zone)}))
	}
	if set.Type == dns.TXT {
		values = tf.Fields{"owner": tf.Text(set.Quoted()[0])}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		m.Resource("cloudflare_dns_record", append(set.Words(), key)...).Set("zone_id", tf.DataAddress("cloudflare_zone", s.Zone).Ref("id")).
			Set("name", tf.Text(set.Name)).Set("type", tf.Text(set.Type)).Set("ttl", tf.Number(set.TTL)).Set("content", values[key])
	}
}
