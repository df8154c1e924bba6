package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	maxNodeName = 63
	// maxName leaves room for the longest pool that flags make.
	maxName = maxNodeName - len("-master-NNNN")
)

var releasePattern = regexp.MustCompile(`^v?\d{1,4}\.\d{1,4}\.\d{1,4}$`)

// ValidName says why name cannot be a cluster's, or returns nil.
func ValidName(name string) error {
	if name == "" {
		return errors.New("a cluster needs a name")
	}
	if err := validDNSLabel(name, maxName); err != nil {
		return fmt.Errorf("cluster name %w", err)
	}
	return nil
}

// Validate returns every problem at once, as Problems. It looks at nothing but
// c: references are read by ReadAll.
func (c Cluster) Validate() error { return c.problems().err() }

func (c Cluster) problems() Problems {
	var ps Problems
	if c.APIVersion != APIVersion {
		ps.addf("apiVersion", "must be %s", APIVersion)
	}
	if c.Kind != Kind {
		ps.addf("kind", "must be %s", Kind)
	}
	ps.check("name", validDNSLabel(c.Name, maxName))
	ps.kubernetes(c.Kubernetes)
	ps.kubeProxy(c)
	ps.etcdFlags(c.Etcd.Flags)
	ps.check("ssh.privateKey", validKeyPath(c.SSH.PrivateKey))
	ps.pools(c)
	ps.topology(c)
	ps.monthlyLimit(c)
	ps.settings("nodes", c.Nodes)
	ps.network(c)
	ps.api(c.API)
	ps.access(c)
	ps.firewall(c.Firewall)
	ps.components(c.Components)
	ps.mirrors(c.Mirrors)
	ps.registries(c.Registries)
	ps.proxy(c.Proxy)
	ps.operators(c.Operators)
	ps.backups(c.Backups)
	ps.addons(c)
	ps.defaultAddons(c)
	ps.clouds(c)
	ps.infrastructure(c)
	ps.privateNetwork(c)
	ps.balancers(c)
	ps.dns(c)
	ps.contents(c)
	return ps
}

func validKeyPath(name string) error {
	if strings.Contains(name, "PRIVATE KEY") {
		return errors.New("must be the path of a key file, not the key itself")
	}
	return validLine(name)
}

func (ps *Problems) api(api API) {
	if _, isIP := parseIP(api.Hostname); isIP {
		ps.addf("api.hostname", "must be a DNS name: an address belongs in api.extraNames")
	} else if api.Hostname != "" && !isDNSName(api.Hostname) {
		ps.addf("api.hostname", "%s is not a lower-case DNS name, without scheme or port", quote(api.Hostname))
	}
	for i, name := range api.ExtraNames {
		if _, isIP := parseIP(name); !isIP && !isDNSName(strings.TrimPrefix(name, "*.")) {
			ps.addf(keyPath("api.extraNames").index(i), "%s is not a lower-case DNS name or an address", quote(name))
		}
	}
}

func (ps *Problems) components(c Components) {
	for _, v := range []struct{ key, version string }{
		{"containerd", c.Containerd}, {"runc", c.Runc}, {"cni", c.CNI}, {"etcd", c.Etcd},
	} {
		if v.version != "" {
			ps.check(keyPath("components").key(v.key), matches(releasePattern, v.version, "a version such as 1.2.3"))
		}
	}
}
