package daemon

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// start runs a daemon over a store whose cluster shop is damaged, so that it reaches for no machine.
func start(t *testing.T, home string, config Config) (client Client, stop func()) {
	store := state.Store{Home: home}
	if err := errors.Join(os.MkdirAll(store.Folder("shop"), 0o700), os.WriteFile(store.Folder("shop")+"/state.json", []byte("{"), 0o600)); err != nil {
		t.Fatal(err)
	}
	config.Interval, config.CloudEvery, config.Log = time.Hour, 1, slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- New(clustermanager.Manager{Store: store}, config).Serve(ctx, "") }()
	for client = (Client{home}); ; time.Sleep(time.Millisecond) {
		if status, _ := client.Status(ctx, "shop"); len(status.Clusters) == 1 && len(status.Clusters[0].Notices) == 1 {
			break
		}
	}
	return client, func() {
		if cancel(); <-ended != nil {
			t.Error("it did not stop cleanly")
		}
	}
}

func TestThePauseOutlastsARestart(t *testing.T) {
	home := t.TempDir()
	client, stop := start(t, home, Config{})
	paused := func(order, name string) bool {
		t.Helper()
		status, err := client.Order(t.Context(), order, name)
		if err != nil {
			t.Fatal(err)
		}
		return status.Clusters[0].Paused
	}
	if _, err := client.Order(t.Context(), "pause", "../other"); !errors.Is(err, provisioner.ErrRefused) {
		t.Errorf("an unknown cluster: %v", err)
	}
	if err := New(clustermanager.Manager{Store: state.Store{Home: home}}, Config{}).Serve(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "already") {
		t.Errorf("a second daemon: %v", err)
	}
	if paused("reconcile", "") || !paused("pause", "") {
		t.Error("it did not pause")
	}
	stop()
	if _, err := client.Status(t.Context(), ""); !errors.Is(err, ErrNotRunning) {
		t.Errorf("after its end: %v", err)
	}

	_, stop = start(t, home, Config{})
	defer stop()
	if _, err := client.Order(t.Context(), "resume", "shop"); err == nil || !paused("reconcile", "shop") || paused("resume", "") {
		t.Errorf("the pause was lost, or ended for one cluster alone: %v", err)
	}
}

func TestTheWebhookIsTriedAgain(t *testing.T) {
	bodies, answers := make(chan string, 2), []int{http.StatusBadGateway, http.StatusOK}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(answers[0])
		answers = answers[1:]
		bodies <- string(body)
	}))
	_, stop := start(t, t.TempDir(), Config{Webhook: server.URL})
	if first, second := <-bodies, <-bodies; first != second || !strings.Contains(first, `"text":"shop, notice: the cluster cannot be looked at`) {
		t.Errorf("it posted %s, and then %s", first, second)
	}
	stop()
	server.Close()
	if _, err := send(t.Context(), server.URL+"/a-secret", nil); err == nil || strings.Contains(err.Error(), "a-secret") {
		t.Errorf("to a closed port: %v", err)
	}
}

func TestAFileThatWasNotEditedUndoesNothing(t *testing.T) {
	file, s := spec.Cluster{Name: "shop"}, &state.State{Spec: spec.Cluster{Name: "shop"}}
	home := t.TempDir()
	check := func(wanted, refused bool) {
		t.Helper()
		restarted := newKeeper(New(clustermanager.Manager{Store: state.Store{Home: home}}, Config{}), "shop")
		if digest, err := restarted.edited(file, s); (digest != "") != wanted || (err != nil) != refused {
			t.Fatalf("got %q and %v", digest, err)
		}
	}
	check(false, false)
	s.Spec.Access.Mode = spec.Mesh
	check(false, true)
	file.Access.Mode, file.DeletionProtection = spec.Mesh, true
	check(true, false)
}
