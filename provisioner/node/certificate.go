package node

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"time"
)

// Certificate is one that a node uses or trusts.
type Certificate struct {
	Path    string    `json:"path"`
	Subject string    `json:"subject"`
	Issuer  string    `json:"issuer"`
	CA      bool      `json:"ca"`
	Expires time.Time `json:"expires"`
}

// parseCertificate reads base64 of DER or, as in a kubeconfig, of PEM. What cannot be read counts as expired.
func parseCertificate(path, text string) Certificate {
	der, _ := base64.StdEncoding.DecodeString(text)
	if block, _ := pem.Decode(der); block != nil {
		der = block.Bytes
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return Certificate{Path: path, Subject: "(unreadable)"}
	}
	return Certificate{Path: path, Subject: cert.Subject.CommonName, Issuer: cert.Issuer.CommonName, CA: cert.IsCA, Expires: cert.NotAfter}
}
