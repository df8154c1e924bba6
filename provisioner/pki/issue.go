package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/netip"
	"time"
)

// Year is how long the certificates of nodes last, like kubeadm's own.
const Year = 365 * 24 * time.Hour

// backdate allows for clocks that are behind the operator's.
const backdate = 10 * time.Minute

// Pair is a certificate and its key, as PEM.
type Pair struct{ Cert, Key []byte }

// Subject is who a certificate is for.
type Subject struct {
	Name   string
	Groups []string
	// Addresses make it a server's certificate as well as a client's.
	Addresses []netip.Addr
	// Names are a server's DNS names.
	Names []string
	// ServerOnly makes it no client's.
	ServerOnly bool
	Lifetime   time.Duration
}

// Issue signs a new key for the subject with the CA.
func (ca Pair) Issue(s Subject) (Pair, error) {
	signer, err := tls.X509KeyPair(ca.Cert, ca.Key)
	if err != nil {
		return Pair{}, fmt.Errorf("read the CA: %w", err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: s.Name, Organization: s.Groups},
		NotAfter:    time.Now().Add(s.Lifetime),
		DNSNames:    s.Names,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, address := range s.Addresses {
		template.IPAddresses = append(template.IPAddresses, address.AsSlice())
	}
	if s.ServerOnly {
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	} else if len(s.Addresses) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	return sign(template, &signer)
}

func newCA(name string) (Pair, error) {
	return sign(&x509.Certificate{
		Subject:  pkix.Name{CommonName: name},
		NotAfter: time.Now().Add(10 * Year),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:     true,
	}, nil)
}

// sign makes a key and its certificate. Without a signer, it signs itself.
func sign(template *x509.Certificate, signer *tls.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-backdate)
	template.BasicConstraintsValid = true
	cert, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, &key.PublicKey, signer.PrivateKey)
	if err != nil {
		return Pair{}, fmt.Errorf("sign a certificate for %s: %w", template.Subject.CommonName, err)
	}
	private, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return Pair{}, err
	}
	return Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private}),
	}, nil
}
