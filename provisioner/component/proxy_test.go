package component

import (
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

// settingsOf reads a file of KEY=VALUE lines.
func settingsOf(content []byte) map[string]string {
	settings := map[string]string{}
	for line := range strings.Lines(string(content)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		settings[key] = value
	}
	return settings
}

func TestOnlyOutsideTrafficTakesTheProxy(t *testing.T) {
	n := worker()
	n.Proxy = Proxy{URL: "http://proxy.example.com:3128", Username: "corp\\ü:1", Password: awkward, NoProxy: []string{".corp"}}
	env := settingsOf(fileOf(t, n, "/proxy.env").Content)
	equal(t, env["https_proxy"], env["HTTPS_PROXY"])
	if strings.ContainsAny(env["https_proxy"], ` "'\$#`) {
		t.Errorf("%s needs quoting", env["https_proxy"])
	}
	choose := (&httpproxy.Config{HTTPSProxy: env["HTTPS_PROXY"], NoProxy: env["NO_PROXY"]}).ProxyFunc()
	for _, host := range []string{"127.0.0.1:16443", "10.240.0.2:6443", "10.245.1.1", "10.96.0.1", "web.shop.svc", "git.corp"} {
		if proxy, _ := choose(&url.URL{Scheme: "https", Host: host}); proxy != nil {
			t.Errorf("%s goes by the proxy", host)
		}
	}
	proxy, err := choose(&url.URL{Scheme: "https", Host: "registry.k8s.io"})
	if proxy == nil {
		t.Fatalf("there is no proxy in %v: %v", env, err)
	}
	password, _ := proxy.User.Password()
	equal(t, []string{proxy.Host, proxy.User.Username(), password}, []string{"proxy.example.com:3128", n.Proxy.Username, awkward})
}

func TestANewProxyPasswordReachesRunningUnits(t *testing.T) {
	before, after := worker(), worker()
	before.Proxy = Proxy{URL: "http://p:3128", Username: "u", Password: "1"}
	after.Proxy = Proxy{URL: "http://p:3128", Username: "u", Password: "2"}
	for _, unit := range []string{"containerd", "kubelet"} {
		dropIn := "/" + unit + ".service.d/hk-proxy.conf"
		if string(fileOf(t, before, dropIn).Content) == string(fileOf(t, after, dropIn).Content) {
			t.Errorf("%s would keep the old one", unit)
		}
	}
}
