package daemon

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Status is the answer to GET /v1/status.
type Status struct {
	Version  string   `json:"version"`
	Clusters []Report `json:"clusters"`
}

// readOnly has the routes that anyone may be given.
func (d *Daemon) readOnly() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(d.metrics.registry, promhttp.HandlerOpts{}))
	// This is the daemon's own health: a sick cluster is no reason to restart it.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	return mux
}

// control has the owner's routes too. Each takes ?cluster=NAME, and else is about every cluster.
func (d *Daemon) control() *http.ServeMux {
	mux := d.readOnly()
	route := func(pattern string, handle func(w http.ResponseWriter, r *http.Request, name string) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if name := r.URL.Query().Get("cluster"); name != "" && len(d.kept(name)) == 0 {
				http.Error(w, fmt.Sprintf("the daemon keeps no cluster called %q", name), http.StatusNotFound)
			} else if err := handle(w, r, name); err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
			}
		})
	}
	order := func(pattern string, do func(name string) error) {
		route(pattern, func(w http.ResponseWriter, _ *http.Request, name string) error {
			if err := do(name); err != nil {
				return err
			}
			d.writeStatus(w, name)
			return nil
		})
	}
	order("GET /v1/status", func(string) error { return nil })
	order("POST /v1/pause", d.pause)
	order("POST /v1/resume", d.resume)
	order("POST /v1/reconcile", d.Reconcile)
	route("GET /v1/events", d.streamEvents)
	return mux
}

// Reconcile has a cluster looked at now or, for no name, each.
func (d *Daemon) Reconcile(name string) error {
	for _, k := range d.kept(name) {
		k.wake()
	}
	return nil
}

func (d *Daemon) writeStatus(w http.ResponseWriter, name string) {
	status := Status{Version: d.manager.Version, Clusters: []Report{}}
	for _, report := range d.Reports() {
		if name == "" || report.Name == name {
			status.Clusters = append(status.Clusters, report)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(status)
}

func (d *Daemon) streamEvents(w http.ResponseWriter, r *http.Request, name string) error {
	stream := d.journal.follow(r.Context(), func(e Event) bool { return name == "" || e.Cluster == name })
	w.Header().Set("Content-Type", "application/x-ndjson")
	flush := http.NewResponseController(w).Flush
	_ = flush()
	// A client that has left ends the request's context, and so the stream.
	for e := range stream {
		_, _ = json.NewEncoder(w).Encode(e), flush()
	}
	return nil
}
