package component

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/wireguard"
)

// Proxy is the nodes' HTTP proxy. The zero value is none.
type Proxy struct {
	URL, Username, Password string
	NoProxy                 []string
}

// proxyEnv is read by hk's scripts, containerd and the kubelet.
const proxyEnv = "/etc/hk/proxy.env"

// Address returns the URL with its credentials, in characters that need no quoting.
func (p Proxy) Address() string {
	if p.Username == "" {
		return p.URL
	}
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	return strings.Replace(p.URL, "://", "://"+escape(p.Username)+":"+escape(p.Password)+"@", 1)
}

func (n Node) proxy() node.Component {
	c := node.Component{Name: ProxyName}
	if n.Proxy.URL == "" {
		return c
	}
	secret, packages := n.Proxy.Username != "", n.Facts.Family().Proxy(n.Proxy.Address())
	c.Files = []node.File{
		{Path: proxyEnv, Content: n.proxyEnvironment(), Mode: 0o600, Secret: secret},
		{Path: packages.Path, Content: []byte(packages.Content), Mode: 0o600, Secret: secret},
	}
	return c
}

func (n Node) proxyEnvironment() []byte {
	direct := slices.Concat([]string{
		"localhost", "127.0.0.1", "::1", ".svc", ".cluster.local",
		wireguard.Join(",", n.ranges()...),
	}, n.Proxy.NoProxy)
	var env []byte
	for _, setting := range [][2]string{
		{"http_proxy", n.Proxy.Address()}, {"https_proxy", n.Proxy.Address()}, {"no_proxy", strings.Join(direct, ",")},
	} {
		env = fmt.Appendf(env, "%s=%s\n%s=%[2]s\n", setting[0], setting[1], strings.ToUpper(setting[0]))
	}
	return env
}

// proxyDropIn gives a unit the proxy. It holds a sum of the settings, so that
// a change to them is a change to the unit.
func (n Node) proxyDropIn(unit string) []node.File {
	if n.Proxy.URL == "" {
		return nil
	}
	return []node.File{{
		Path:    "/etc/systemd/system/" + unit + ".d/hk-proxy.conf",
		Content: fmt.Appendf(nil, "# settings %.12s\n[Service]\nEnvironmentFile=%s\n", node.Sum(n.proxyEnvironment()), proxyEnv),
	}}
}
