// Package cloudflareapi is the part of Cloudflare's API, version 4, that lists zones and changes their DNS records.
package cloudflareapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// Token opens the one account.
const Token = "canary-token-of-cloudflare"

const zoneID = "023e105f4ecef8ad9ca31a8372d0c353"

// NameServers are those of the zone.
func NameServers() []string { return []string{"bob.ns.cloudflare.com", "lola.ns.cloudflare.com"} }

// Record is one DNS record. A TTL of 1 is automatic.
type Record struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	Content string `json:"content"`
	TTL     int    `json:"ttl"`
	Proxied bool   `json:"proxied"`
}

// Server has one zone, beneath /client/v4.
type Server struct {
	Zone string

	mu      sync.Mutex
	records []Record
	lastID  int
}

type problem struct {
	status  int
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// Proxy turns Cloudflare's proxy on for the addresses of a name, as the dashboard does.
func (s *Server) Proxy(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, r := range s.records {
		if r.Name == name && r.Type != "TXT" {
			s.records[i].Proxied, s.records[i].TTL = true, 1
		}
	}
}

// Records returns all of them.
func (s *Server) Records() []Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.records)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	envelope := struct {
		Success bool      `json:"success"`
		Errors  []problem `json:"errors"`
		Result  any       `json:"result"`
	}{Errors: []problem{}}
	w.Header().Set("Content-Type", "application/json")
	if result, p := s.answer(r); p != nil {
		envelope.Errors = []problem{*p}
		w.WriteHeader(p.status)
	} else {
		envelope.Success, envelope.Result = true, result
	}
	_ = json.NewEncoder(w).Encode(envelope) // a client that has left needs no answer
}

func (s *Server) answer(r *http.Request) (any, *problem) {
	if r.Header.Get("Authorization") != "Bearer "+Token {
		return nil, &problem{http.StatusForbidden, 9109, "Invalid access token"}
	}
	query := r.URL.Query()
	switch r.Method + " " + strings.TrimPrefix(r.URL.Path, "/client/v4") {
	case "GET /zones":
		type zone struct {
			ID          string   `json:"id"`
			Name        string   `json:"name"`
			NameServers []string `json:"name_servers"`
		}
		return slices.DeleteFunc([]zone{{zoneID, s.Zone, NameServers()}}, func(z zone) bool { return cmp.Or(query.Get("name"), z.Name) != z.Name }), nil
	case "GET /zones/" + zoneID + "/dns_records":
		return slices.DeleteFunc(append([]Record{}, s.records...), func(r Record) bool { return cmp.Or(query.Get("name.exact"), r.Name) != r.Name }), nil
	case "POST /zones/" + zoneID + "/dns_records/batch":
		var b batch
		if json.NewDecoder(r.Body).Decode(&b) != nil {
			return nil, &problem{http.StatusBadRequest, 9207, "Request body is invalid."}
		}
		return b, s.apply(b)
	}
	return nil, &problem{http.StatusNotFound, 7003, "Could not route to " + r.URL.Path}
}

type batch struct {
	Deletes []Record `json:"deletes"`
	Patches []Record `json:"patches"`
	Posts   []Record `json:"posts"`
}

// apply makes all of the changes, in the order of the fields, or none.
func (s *Server) apply(b batch) *problem {
	records := slices.Clone(s.records)
	for n, change := range slices.Concat(b.Deletes, b.Patches) {
		switch i := slices.IndexFunc(records, func(r Record) bool { return r.ID == change.ID }); {
		case i < 0:
			return &problem{http.StatusNotFound, 81044, "Record does not exist."}
		case n < len(b.Deletes):
			records = slices.Delete(records, i, i+1)
		default:
			records[i].TTL = cmp.Or(change.TTL, records[i].TTL)
		}
	}
	for _, r := range b.Posts {
		address, _ := netip.ParseAddr(r.Content)
		switch {
		case r.Type == "A" && !address.Is4(), r.Type == "AAAA" && !address.Is6():
			return &problem{http.StatusBadRequest, 9005, "Content for " + r.Type + " record is invalid."}
		case r.TTL != 1 && (r.TTL < 60 || r.TTL > 86400):
			return &problem{http.StatusBadRequest, 9021, "TTL must be between 60 and 86400 seconds, or 1 for Automatic."}
		case slices.ContainsFunc(records, func(o Record) bool { return o.Name == r.Name && o.Type == r.Type && o.Content == r.Content }):
			return &problem{http.StatusBadRequest, 81058, "An identical record already exists."}
		}
		s.lastID++
		r.ID = fmt.Sprintf("%032x", s.lastID)
		records = append(records, r)
	}
	s.records = records
	return nil
}
