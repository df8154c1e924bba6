package clustermanager

import (
	"context"
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
)

// ExpiryNotice is how long before a certificate's end hk warns of it.
const ExpiryNotice = 30 * 24 * time.Hour

// Certificate is one that a node uses or trusts.
type Certificate struct {
	Node string `json:"node"`
	node.Certificate
}

// Certificates is what the nodes hold.
type Certificates struct {
	Certificates []Certificate `json:"certificates"`
	Warnings     []string      `json:"warnings"`
}

// Certificates reads every node's over SSH, so it needs no API server.
func (m *Manager) Certificates(ctx context.Context, name string) (Certificates, error) {
	c, err := m.open(ctx, name, access{})
	if err != nil {
		return Certificates{}, err
	}
	defer c.close()
	err = c.observeSome(ctx, func() error { return nil }, everyNode)
	all := Certificates{Certificates: c.issued(), Warnings: append([]string{}, c.expiries()...)}
	for _, n := range c.state().Where(func(n state.Node) bool { return c.seen.Silent[n.Name] != nil }) {
		all.Warnings = append(all.Warnings, fmt.Sprintf("%s is left out: %v", n.Name, c.seen.Silent[n.Name]))
	}
	if err == nil && len(c.seen.Facts) == 0 {
		err = fmt.Errorf("no node of %s answers: hk cluster status says why", name)
	}
	return all, err
}

func (c *cluster) issued() []Certificate {
	all := []Certificate{}
	for _, n := range c.state().Where(func(n state.Node) bool { return c.facts(n.Name) != nil }) {
		for _, certificate := range c.facts(n.Name).Issued {
			all = append(all, Certificate{n.Name, certificate})
		}
	}
	return all
}

// firstToExpire returns that of the CAs, or of the other certificates.
func (c *cluster) firstToExpire(ca bool) (first Certificate, found bool) {
	for _, certificate := range c.issued() {
		if certificate.CA == ca && (!found || certificate.Expires.Before(first.Expires)) {
			first, found = certificate, true
		}
	}
	return first, found
}

// expiries warns of the first CA, and the first other certificate, that ends soon.
func (c *cluster) expiries() []string {
	var warnings []string
	for i, remedy := range []string{"certs renew", "rotate ca"} {
		certificate, seen := c.firstToExpire(i == 1)
		if left := time.Until(certificate.Expires); seen && left < ExpiryNotice {
			verb := "expires"
			if left < 0 {
				verb = "expired"
			}
			warnings = append(warnings, fmt.Sprintf("the certificate %s on %s %s on %s: run hk cluster %s %s",
				certificate.Path, certificate.Node, verb, certificate.Expires.Format(time.DateOnly), remedy, c.name()))
		}
	}
	return warnings
}

// RenewCertificates plans new certificates on every node, from the same CAs.
func (m *Manager) RenewCertificates(ctx context.Context, name string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.RenewCerts, edit: func(w *wish) error {
		w.mark = func(s *state.State) { s.MarkForRenewal(everyNode) }
		return nil
	}}, options)
}

func (t task) certificates(ctx context.Context) error {
	authority, err := t.readAuthority(ctx)
	if err != nil {
		return err
	}
	files, err := t.view().Certificates(authority)
	if err != nil {
		return err
	}
	return t.here().PutSecrets(ctx, files)
}

func (t task) renew(ctx context.Context) error {
	authority, err := t.readAuthority(ctx)
	if err != nil {
		return err
	}
	// Switching to a CA that is trusted already changes nothing that etcd reads only once.
	r := t.state().Rotation
	restartEtcd := r != nil && r.Of == pki.CAs && r.Stage != state.Used
	if err := t.gate(ctx, restartEtcd); err != nil {
		return err
	}
	script, err := t.view().Renew(authority.Kubernetes, restartEtcd)
	if err != nil {
		return err
	}
	return t.here().Do(ctx, script)
}
