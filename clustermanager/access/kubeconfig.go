// Package access lets people in to a cluster: kubeconfigs, shells, the tunnel and the VPN.
package access

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hk/hk/clustermanager/cluster"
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
		return provisioner.Refusef("a credential cannot be revoked, so it lasts more than 0s and at most 365d")
	}
	if id.User == "" && len(id.Groups) > 0 {
		return provisioner.Refusef("a group needs a user: a kubeconfig belongs to one person")
	}
	for _, name := range slices.Concat([]string{id.User}, id.Groups) {
		if strings.HasPrefix(name, "system:") {
			return provisioner.Refusef("%q is Kubernetes' own: names that start with system: are not issued", name)
		}
		if len(name) > 64 || strings.ContainsFunc(name, unicode.IsControl) || name != strings.TrimSpace(name) {
			return provisioner.Refusef("%q cannot be a name in a certificate: use at most 64 bytes, without control characters or outer spaces", name)
		}
	}
	if slices.Contains(id.Groups, "") {
		return provisioner.Refusef("a group needs a name")
	}
	return nil
}

// Kubeconfig issues a credential, and points it at a master that works.
func Kubeconfig(ctx context.Context, env *cluster.Env, name string, id Identity) (kubeconfig.Access, error) {
	if err := id.check(); err != nil {
		return kubeconfig.Access{}, err
	}
	c, ready, err := env.Enter(ctx, name)
	if err != nil {
		return kubeconfig.Access{}, err
	}
	defer c.Close()
	return issueKubeconfig(ctx, c, id, ready[0])
}

func issueKubeconfig(ctx context.Context, c *cluster.Cluster, id Identity, first state.Node) (kubeconfig.Access, error) {
	api, err := c.API(ctx)
	if err != nil {
		return kubeconfig.Access{}, err
	}
	authority, err := c.ReadAuthority(ctx)
	if err != nil {
		return kubeconfig.Access{}, err
	}
	ca := authority.Kubernetes
	issued := kubeconfig.Access{Cluster: c.Name(), User: id.User, ServerName: kube.ServerName, CA: ca.Cert}
	issued.Servers, issued.Private = apiWays(c, first)
	if id.OIDC {
		issued.User = "oidc"
		issued.Login, err = oidcLogin(c.State().Spec, ca.Cert)
		return issued, err
	}
	if id.User == "" {
		if issued.User, err = makeAdmin(ctx, c, api); err != nil {
			return issued, err
		}
	}
	pair, err := ca.Issue(pki.Subject{Name: issued.User, Groups: id.Groups, Lifetime: id.Lifetime})
	issued.Cert, issued.Key = pair.Cert, pair.Key
	return issued, err
}

func oidcLogin(c spec.Cluster, clusterCA []byte) (*kubeconfig.Login, error) {
	settings, isDex := c.OIDC()
	if settings.IssuerURL == "" {
		return nil, provisioner.Refusef("%s has no OIDC issuer: set kubernetes.oidc, or install the addon dex", c.Name)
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
func apiWays(c *cluster.Cluster, first state.Node) (servers []kubeconfig.Server, private bool) {
	s := c.State()
	private = len(s.Spec.Access.APISources()) == 0
	front := s.Spec.API.Hostname
	if balancer, exists := s.Balancer(provisioner.ForAPI); exists && front == "" {
		front = balancer.Address.String()
	}
	if front != "" {
		return []kubeconfig.Server{{Name: s.Spec.Name, URL: "https://" + cluster.APIAddress(front)}}, private
	}
	others := s.Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && n.Name != first.Name })
	for _, n := range slices.Concat([]state.Node{first}, others) {
		address, _ := c.Host(n).Resolved()
		if private || n.Hidden() {
			address = n.Allocation.Address.String()
		}
		servers = append(servers, kubeconfig.Server{Name: n.Name, URL: "https://" + cluster.APIAddress(address)})
	}
	return servers, private || first.Hidden()
}

// makeAdmin gives the operator every right, and returns their name in Kubernetes.
func makeAdmin(ctx context.Context, c *cluster.Cluster, api *kube.Client) (string, error) {
	name, listed := c.OperatorName(c.State().Spec)
	if !listed {
		return "", provisioner.Refusef("your key is not in the operators of %s: add it, or name a user with --user", c.Name())
	}
	user := spec.Operator{Name: name}.User()
	return user, api.MakeAdmin(ctx, user)
}
