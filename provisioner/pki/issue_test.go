package pki_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/hk/hk/provisioner/pki"
)

func newAuthority(t *testing.T) *pki.Authority {
	t.Helper()
	a, err := pki.New()
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func issue(t *testing.T, ca pki.Pair, subject pki.Subject) *x509.Certificate {
	t.Helper()
	pair, err := ca.Issue(subject)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Leaf
}

// trusted verifies a certificate on a clock that is so far ahead.
func trusted(cert *x509.Certificate, ca pki.Pair, usage x509.ExtKeyUsage, ahead time.Duration) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Cert)
	_, err := cert.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{usage}, CurrentTime: time.Now().Add(ahead)})
	return err == nil
}

func TestClientCertificate(t *testing.T) {
	const client = x509.ExtKeyUsageClientAuth
	a := newAuthority(t)
	cert := issue(t, a.Kubernetes, pki.Subject{Name: "zoë", Groups: []string{"ops"}, Lifetime: 2 * time.Hour})
	if cert.Subject.CommonName != "zoë" || !slices.Equal(cert.Subject.Organization, []string{"ops"}) || cert.IsCA {
		t.Errorf("it is for %s (a CA: %t)", cert.Subject, cert.IsCA)
	}
	for claim, holds := range map[string]bool{
		"works within its lifetime":      trusted(cert, a.Kubernetes, client, time.Hour),
		"works on a clock that is slow":  trusted(cert, a.Kubernetes, client, -2*time.Minute),
		"expires":                        !trusted(cert, a.Kubernetes, client, 3*time.Hour),
		"is no server's":                 !trusted(cert, a.Kubernetes, x509.ExtKeyUsageServerAuth, 0),
		"does not open etcd":             !trusted(cert, a.Etcd, client, 0),
		"cannot pose as the front proxy": !trusted(cert, a.FrontProxy, client, 0),
		"does not open another cluster":  !trusted(cert, newAuthority(t).Kubernetes, client, 0),
	} {
		if !holds {
			t.Errorf("it is not true that it %s", claim)
		}
	}
}

// An etcd member shows one certificate both to its peers and to its clients.
func TestAddressesMakeAServerThatIsAlsoAClient(t *testing.T) {
	ca := newAuthority(t).Etcd
	cert := issue(t, ca, pki.Subject{Name: "etcd-01", Addresses: []netip.Addr{netip.MustParseAddr("10.240.0.4")}, Lifetime: pki.Year})
	if !trusted(cert, ca, x509.ExtKeyUsageServerAuth, pki.Year-time.Hour) || !trusted(cert, ca, x509.ExtKeyUsageClientAuth, 0) {
		t.Errorf("its usages are %v, until %s", cert.ExtKeyUsage, cert.NotAfter)
	}
	if cert.VerifyHostname("10.240.0.4") != nil || cert.VerifyHostname("10.240.0.5") == nil {
		t.Errorf("its addresses are %v", cert.IPAddresses)
	}
}

func TestADamagedCAIssuesNothing(t *testing.T) {
	a := newAuthority(t)
	for what, ca := range map[string]pki.Pair{"empty": {}, "mixed up": {Cert: a.Kubernetes.Cert, Key: a.Etcd.Key}} {
		if _, err := ca.Issue(pki.Subject{Name: "a", Lifetime: time.Hour}); err == nil {
			t.Errorf("a CA that is %s signed", what)
		}
	}
}
