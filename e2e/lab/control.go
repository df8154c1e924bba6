//go:build linux

package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/hk/hk/e2e/lab/machine"
)

// An Action is something done to one machine.
type Action string

// The actions. Start and Reboot return once systemd takes commands.
const (
	Stop    Action = "stop"
	Start   Action = "start"
	Reboot  Action = "reboot"
	Cut     Action = "cut"
	Mend    Action = "mend"
	Destroy Action = "destroy"
)

// controlHandler is what the background process serves on its socket.
func controlHandler(fleet *machine.Fleet, s session) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /session", reply(func(*http.Request) (session, error) { return s, nil }))
	mux.Handle("GET /machines", reply(func(*http.Request) ([]machine.Info, error) { return fleet.List(), nil }))
	mux.Handle("GET /machine", reply(func(r *http.Request) (machine.Info, error) { return fleet.Get(r.FormValue("name")) }))
	mux.Handle("POST /machine", reply(func(r *http.Request) (struct{}, error) {
		return struct{}{}, act(r.Context(), fleet, r.FormValue("name"), Action(r.FormValue("action")))
	}))
	mux.Handle("POST /machines", reply(func(r *http.Request) (machine.Info, error) {
		var config machine.Config
		if err := json.NewDecoder(r.Body).Decode(&config); err != nil {
			return machine.Info{}, err
		}
		return create(r.Context(), fleet, config)
	}))
	return mux
}

func reply[T any](handle func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		if err := json.NewEncoder(w).Encode(result); err != nil {
			slog.Warn("control reply lost", "path", r.URL.Path, "error", err)
		}
	})
}

func create(ctx context.Context, fleet *machine.Fleet, c machine.Config) (machine.Info, error) {
	if _, err := fleet.Reserve(c.Name); err != nil {
		return machine.Info{}, err
	}
	err := fleet.Boot(ctx, c)
	if err == nil {
		err = fleet.AwaitSSH(ctx, c.Name)
	}
	if err != nil {
		return machine.Info{}, errors.Join(err, fleet.Destroy(ctx, c.Name))
	}
	return fleet.Get(c.Name)
}

func act(ctx context.Context, fleet *machine.Fleet, name string, action Action) error {
	boot := fleet.Start
	switch action {
	case Stop:
		return fleet.Stop(ctx, name)
	case Cut, Mend:
		return fleet.Cut(ctx, name, action == Cut)
	case Destroy:
		return fleet.Destroy(ctx, name)
	case Reboot:
		boot = fleet.Reboot
	case Start:
	default:
		return fmt.Errorf("unknown action %q", action)
	}
	if err := boot(ctx, name); err != nil {
		return err
	}
	return fleet.AwaitSystemd(ctx, name)
}
