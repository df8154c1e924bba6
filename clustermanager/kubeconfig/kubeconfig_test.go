package kubeconfig

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func access(cluster string, masters ...string) Access {
	a := Access{Cluster: cluster, User: "ann", ServerName: "kubernetes", CA: []byte("ca"), Cert: []byte("cert"), Key: []byte("key")}
	for _, name := range masters {
		a.Servers = append(a.Servers, Server{Name: name, URL: "https://" + name + ".test:6443"})
	}
	return a
}

func expectNames[T any](t *testing.T, entries map[string]T, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(entries)); !slices.Equal(got, want) {
		t.Fatalf("got entries %q, want %q", got, want)
	}
}

func TestYAMLIsWhatAClientNeeds(t *testing.T) {
	data, err := access("shop", "m2", "m1").YAML()
	must(t, err)
	config, err := clientcmd.Load(data)
	must(t, err)
	expectNames(t, config.Contexts, "hk-m1", "hk-m2", "hk-shop")
	for context, host := range map[string]string{"": "https://m2.test:6443", "hk-m1": "https://m1.test:6443"} {
		c, err := clientcmd.NewNonInteractiveClientConfig(*config, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
		must(t, err)
		got := []string{c.Host, c.ServerName, string(c.CAData), string(c.CertData), string(c.KeyData)}
		if !slices.Equal(got, []string{host, "kubernetes", "ca", "cert", "key"}) || c.Insecure {
			t.Errorf("context %q: %q", context, got)
		}
	}
}

func TestIncompleteAccessIsAnError(t *testing.T) {
	keyless := access("shop", "m1")
	keyless.Key = nil
	for i, a := range []Access{access("shop"), access("", "m1"), access("shop", "m1", ""), keyless} {
		if _, err := a.YAML(); err == nil {
			t.Errorf("case %d passed", i)
		}
	}
}

func TestDefaultPath(t *testing.T) {
	separator := string(filepath.ListSeparator)
	usual := filepath.Join("home", ".kube", "config")
	for value, want := range map[string]string{"": usual, separator: usual, separator + "a" + separator + "b": "a"} {
		env := map[string]string{"KUBECONFIG": value}
		if got := DefaultPath(func(key string) string { return env[key] }, "home"); got != want {
			t.Errorf("KUBECONFIG=%s: got %s, want %s", value, got, want)
		}
	}
}
