package proxy

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestConnectionsGoToReadyServersInTurn(t *testing.T) {
	var sick atomic.Bool
	servers := map[string]Dial{}
	var client *http.Client
	backends := map[string]*httptest.Server{}
	for _, name := range []string{"a", "b", "c"} {
		backend := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/readyz" && name == "a" && sick.Load() {
				w.WriteHeader(http.StatusInternalServerError)
			}
			_, _ = io.WriteString(w, name)
		}))
		defer backend.Close()
		backends[name], client = backend, backend.Client()
		servers[name] = func(ctx context.Context) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "tcp", backend.Listener.Addr().String())
		}
	}
	client.Transport.(*http.Transport).DisableKeepAlives = true
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	said, ended := make(chan string, 10), make(chan error)
	go func() {
		ended <- Serve(ctx, listener, func() map[string]Dial { return servers }, func(line string) { said <- line })
	}()
	expect := func(line, counts string) {
		t.Helper()
		if line != "" {
			if got := <-said; !strings.HasPrefix(got, line) {
				t.Fatalf("it said %q, want %q", got, line)
			}
		}
		got := []byte("000")
		for range 6 {
			response, err := client.Get("https://" + listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			name, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			got[name[0]-'a']++
		}
		if string(got) != counts {
			t.Fatalf("a, b and c got %s requests, want %s", got, counts)
		}
	}

	expect("", "222")
	sick.Store(true)
	expect("a is left out", "033")
	backends["b"].Close()
	expect("b is left out", "006")
	sick.Store(false)
	expect("a is back", "303")
	stop()
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
}
