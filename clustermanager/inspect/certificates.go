package inspect

import (
	"context"
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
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

// ListCertificates reads every node's over SSH, so it needs no API server.
func ListCertificates(ctx context.Context, env *cluster.Env, name string) (Certificates, error) {
	c, err := env.Open(ctx, name, cluster.OpenOptions{})
	if err != nil {
		return Certificates{}, err
	}
	defer c.Close()
	err = c.ObserveSome(ctx, func() error { return nil }, cluster.EveryNode)
	all := Certificates{Certificates: issuedCertificates(c), Warnings: append([]string{}, expiries(c)...)}
	for _, n := range c.State().Where(func(n state.Node) bool { return c.Seen.Silent[n.Name] != nil && !n.Spare }) {
		all.Warnings = append(all.Warnings, fmt.Sprintf("%s is left out: %v", n.Name, c.Seen.Silent[n.Name]))
	}
	if err == nil && len(c.Seen.Facts) == 0 {
		err = fmt.Errorf("no node of %s answers: hk cluster status says why", name)
	}
	return all, err
}

func issuedCertificates(c *cluster.Cluster) []Certificate {
	all := []Certificate{}
	for _, n := range c.State().Where(func(n state.Node) bool { return c.Facts(n.Name) != nil }) {
		for _, certificate := range c.Facts(n.Name).Issued {
			all = append(all, Certificate{n.Name, certificate})
		}
	}
	return all
}

// firstToExpire returns that of the CAs, or of the other certificates.
func firstToExpire(c *cluster.Cluster, ca bool) (first Certificate, found bool) {
	for _, certificate := range issuedCertificates(c) {
		if certificate.CA == ca && (!found || certificate.Expires.Before(first.Expires)) {
			first, found = certificate, true
		}
	}
	return first, found
}

// expiries warns of the first CA, and the first other certificate, that ends soon.
func expiries(c *cluster.Cluster) []string {
	var warnings []string
	for i, remedy := range []string{"certs renew", "rotate ca"} {
		certificate, seen := firstToExpire(c, i == 1)
		if left := time.Until(certificate.Expires); seen && left < ExpiryNotice {
			verb := "expires"
			if left < 0 {
				verb = "expired"
			}
			warnings = append(warnings, fmt.Sprintf("the certificate %s on %s %s on %s: run hk cluster %s %s",
				certificate.Path, certificate.Node, verb, certificate.Expires.Format(time.DateOnly), remedy, c.Name()))
		}
	}
	return warnings
}
