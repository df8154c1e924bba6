package clustermanager

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/kubeconfig"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/pki"
)

// Identity is who a kubeconfig is for.
type Identity struct {
	// User and Groups have the rights that the cluster's own bindings give them.
	// Without either, it is the operator, who is made an administrator.
	User     string
	Groups   []string
	Lifetime time.Duration
}

func (id Identity) check() error {
	if id.Lifetime <= 0 || id.Lifetime > pki.Year {
		return refusef("a credential cannot be revoked, so it lasts more than 0s and at most 365d")
	}
	if id.User == "" && len(id.Groups) > 0 {
		return refusef("a group needs a user: a kubeconfig belongs to one person")
	}
	for _, name := range slices.Concat([]string{id.User}, id.Groups) {
		if strings.HasPrefix(name, "system:") {
			return refusef("%q is Kubernetes' own: names that start with system: are not issued", name)
		}
		if len(name) > 64 || strings.ContainsFunc(name, unicode.IsControl) || name != strings.TrimSpace(name) {
			return refusef("%q cannot be a name in a certificate: use at most 64 bytes, without control characters or outer spaces", name)
		}
	}
	if slices.Contains(id.Groups, "") {
		return refusef("a group needs a name")
	}
	return nil
}

// Kubeconfig issues a credential, and points it at a master that works.
func (m *Manager) Kubeconfig(ctx context.Context, name string, id Identity) (kubeconfig.Access, error) {
	if err := id.check(); err != nil {
		return kubeconfig.Access{}, err
	}
	c, ready, err := m.enter(ctx, name)
	if err != nil {
		return kubeconfig.Access{}, err
	}
	defer c.close()
	return c.kubeconfig(ctx, id, ready[0])
}

func (c *cluster) kubeconfig(ctx context.Context, id Identity, first state.Node) (kubeconfig.Access, error) {
	name := c.name()
	api, err := c.kube(ctx)
	if err == nil && id.User == "" {
		id.User, err = c.makeAdmin(ctx, api)
	}
	if err != nil {
		return kubeconfig.Access{}, err
	}
	ca := c.authority.Kubernetes
	pair, err := ca.Issue(pki.Subject{Name: id.User, Groups: id.Groups, Lifetime: id.Lifetime})
	access := kubeconfig.Access{Cluster: name, User: id.User, ServerName: kube.ServerName, CA: ca.Cert, Cert: pair.Cert, Key: pair.Key}

	access.Private = len(c.state().Spec.Access.APISources()) == 0
	if hostname := c.state().Spec.API.Hostname; hostname != "" {
		access.Servers = []kubeconfig.Server{{Name: name, URL: "https://" + apiAddress(hostname)}}
		return access, err
	}
	others := c.state().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && n.Name != first.Name })
	for _, n := range slices.Concat([]state.Node{first}, others) {
		address, _ := c.host(n).Resolved()
		if access.Private {
			address = n.Seat.Address.String()
		}
		access.Servers = append(access.Servers, kubeconfig.Server{Name: n.Name, URL: "https://" + apiAddress(address)})
	}
	return access, err
}

// KubeconfigPath returns where hk keeps a cluster's kubeconfig file. That is
// outside the cluster's own folder, which must never exist without its state.
func (m *Manager) KubeconfigPath(name, file string) string {
	return filepath.Join(m.Store.Home, "kubeconfigs", name, file)
}
