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
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/pki"
)

// Identity is who a kubeconfig is for.
type Identity struct {
	// User and Groups have the rights that the cluster's own bindings give them.
	// Without either, it is the operator, who is made an administrator.
	User     string
	Groups   []string
	Lifetime time.Duration
	// OIDC is for anyone who can log in at the cluster's issuer, and holds no credential.
	OIDC bool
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
	api, err := c.kube(ctx)
	if err != nil {
		return kubeconfig.Access{}, err
	}
	ca := c.authority.Kubernetes
	access := kubeconfig.Access{Cluster: c.name(), User: id.User, ServerName: kube.ServerName, CA: ca.Cert}
	access.Servers, access.Private = c.apiWays(first)
	if id.OIDC {
		access.User = "oidc"
		access.Login, err = oidcLogin(c.state().Spec, ca.Cert)
		return access, err
	}
	if id.User == "" {
		if access.User, err = c.makeAdmin(ctx, api); err != nil {
			return access, err
		}
	}
	pair, err := ca.Issue(pki.Subject{Name: access.User, Groups: id.Groups, Lifetime: id.Lifetime})
	access.Cert, access.Key = pair.Cert, pair.Key
	return access, err
}

func oidcLogin(c spec.Cluster, clusterCA []byte) (*kubeconfig.Login, error) {
	settings, isDex := c.OIDC()
	if settings.IssuerURL == "" {
		return nil, refusef("%s has no OIDC issuer: set kubernetes.oidc, or install the addon dex", c.Name)
	}
	l := &kubeconfig.Login{Issuer: settings.IssuerURL, ClientID: settings.ClientID, CA: clusterCA}
	for _, claim := range []string{settings.UsernameClaim, settings.GroupsClaim} {
		if claim == "email" || claim == "groups" {
			l.Scopes = append(l.Scopes, claim)
		}
	}
	var err error
	if !isDex {
		l.CA, err = settings.CA.Read()
	}
	return l, provisioner.Refuse(err)
}

// apiWays returns where people reach the API, and whether only from within the mesh.
func (c *cluster) apiWays(first state.Node) (servers []kubeconfig.Server, private bool) {
	s := c.state()
	private = len(s.Spec.Access.APISources()) == 0
	front := s.Spec.API.Hostname
	if balancer, exists := s.Balancer(provisioner.ForAPI); exists && front == "" {
		front = balancer.Address.String()
	}
	if front != "" {
		return []kubeconfig.Server{{Name: s.Spec.Name, URL: "https://" + apiAddress(front)}}, private
	}
	others := s.Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && n.Name != first.Name })
	for _, n := range slices.Concat([]state.Node{first}, others) {
		address, _ := c.host(n).Resolved()
		if private || n.Hidden() {
			address = n.Seat.Address.String()
		}
		servers = append(servers, kubeconfig.Server{Name: n.Name, URL: "https://" + apiAddress(address)})
	}
	return servers, private || first.Hidden()
}

// KubeconfigPath returns where hk keeps a cluster's kubeconfig file. That is
// outside the cluster's own folder, which must never exist without its state.
func (m *Manager) KubeconfigPath(name, file string) string {
	return filepath.Join(m.Store.Home, "kubeconfigs", name, file)
}
