package remote

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Pin identifies a host key.
type Pin struct {
	Type        string `json:"type"`        // "ssh-ed25519"
	Fingerprint string `json:"fingerprint"` // "SHA256:..."
}

// Pins is the caller's store of host keys, asked at every dial and from many
// goroutines. Names are node names, and "bastion HOST:PORT" for bastions.
type Pins interface {
	Pinned(name string) []Pin
	// Pin records the key of a host that had no pin, after the first login.
	// known says that known_hosts vouched for it.
	Pin(name string, p Pin, known bool) error
}

// PinOf returns the pin of a public key in authorized_keys form.
func PinOf(authorizedKey string) (Pin, error) {
	key, err := parseAuthorizedKey(authorizedKey)
	if err != nil {
		return Pin{}, fmt.Errorf("read a public key: %w", err)
	}
	return pinOf(key), nil
}

func pinOf(key ssh.PublicKey) Pin {
	return Pin{Type: key.Type(), Fingerprint: ssh.FingerprintSHA256(key)}
}

// hostKeyCheck judges the key that a host shows during one dial.
type hostKeyCheck struct {
	name  string
	route *route
	store Pins
	pins  []Pin
	known knownHost

	accepted ssh.PublicKey
	vouched  bool
}

func (h *Host) hostKeyCheck(r *route) (*hostKeyCheck, error) {
	c := &hostKeyCheck{name: h.target.Name, route: r, store: h.dialer.options.Pins}
	if c.store != nil {
		c.pins = c.store.Pinned(c.name)
	}
	if !h.target.Own && len(c.pins) == 0 {
		return nil, fmt.Errorf("%w: none is pinned for %s, and a cloud server is never trusted on first use; get its pin with hk cluster connect, or replace the node", ErrHostKey, c.name)
	}
	// A pinned bastion may be a cloud server, at an address that others had before.
	if !h.target.Own || (h.onward != nil && len(c.pins) > 0) {
		return c, nil
	}
	var err error
	c.known, err = readKnownHost(r)
	return c, err
}

// algorithms lists the host key algorithms whose keys can be verified. A host
// has several keys, and left to itself may show one that is not on record.
func (c *hostKeyCheck) algorithms() []string {
	var types []string
	for _, pin := range c.pins {
		types = append(types, pin.Type)
	}
	if len(c.pins) == 0 {
		for _, known := range c.known.keys {
			types = append(types, known.key.Type())
		}
	}
	var algorithms []string
	if len(c.pins) == 0 && len(c.known.authorities) > 0 {
		algorithms = []string{ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01, ssh.CertAlgoRSASHA512v01}
	}
	for _, keyType := range []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA} {
		switch {
		case len(types) > 0 && !slices.Contains(types, keyType):
		case keyType == ssh.KeyAlgoRSA:
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		default:
			algorithms = append(algorithms, keyType)
		}
	}
	return algorithms
}

// verify is the ssh.HostKeyCallback. It is called again at every rekeying.
func (c *hostKeyCheck) verify(_ string, _ net.Addr, key ssh.PublicKey) error {
	vouched := false
	if cert, ok := key.(*ssh.Certificate); ok {
		key, vouched = cert.Key, c.certified(cert)
	}
	if sameKey(c.accepted, key) {
		return nil
	}
	vouched = vouched || listed(c.known.keys, key)
	shown := pinOf(key)
	pinned := slices.ContainsFunc(c.pins, func(p Pin) bool { return p.Fingerprint == shown.Fingerprint })
	switch {
	case listed(c.known.revoked, key):
		return fmt.Errorf("%w: %s shows %s, which known_hosts marks as revoked; give the host a new key", ErrHostKey, c.route.address(), shown.Fingerprint)
	case c.accepted != nil, len(c.pins) > 0 && !pinned:
		return c.refuse("it shows " + shown.Fingerprint)
	}
	for _, known := range c.known.keys {
		// A pinned key is contradicted only by another of its own type.
		if !vouched && (!pinned || known.key.Type() == shown.Type) {
			return c.contradicted("it shows "+shown.Fingerprint, known)
		}
	}
	c.accepted, c.vouched = key, vouched
	return nil
}

func (c *hostKeyCheck) certified(cert *ssh.Certificate) bool {
	return cert.CertType == ssh.HostCert &&
		listed(c.known.authorities, cert.SignatureKey) &&
		!listed(c.known.revoked, cert.SignatureKey) &&
		new(ssh.CertChecker).CheckCert(cmp.Or(c.route.hostKeyAlias, c.route.host), cert) == nil
}

// refuse words the error for a host that is not the one on record.
func (c *hostKeyCheck) refuse(found string) error {
	if len(c.pins) == 0 {
		if len(c.known.keys) > 0 {
			return c.contradicted(found, c.known.keys[0])
		}
		return fmt.Errorf("%w for %s: %s; give the host an ed25519 key", ErrHostKey, c.route.address(), found)
	}
	var fingerprints []string
	for _, pin := range c.pins {
		fingerprints = append(fingerprints, pin.Fingerprint)
	}
	return fmt.Errorf("%w for %s: %s, but the pin of %s is %s; another machine has this address, or the connection is intercepted; if the machine was reinstalled, remove it from the cluster and add it again",
		ErrHostKey, c.route.address(), found, c.name, strings.Join(fingerprints, " or "))
}

func (c *hostKeyCheck) contradicted(found string, known knownKey) error {
	return fmt.Errorf("%w for %s: %s, but %s has %s; if you know why the key changed, run ssh-keygen -R '%s'",
		ErrHostKey, c.route.address(), found, known.place, ssh.FingerprintSHA256(known.key), c.known.name)
}

// remember pins the accepted key of a host that had no pin.
func (c *hostKeyCheck) remember() error {
	if len(c.pins) > 0 || c.store == nil {
		return nil
	}
	if err := c.store.Pin(c.name, pinOf(c.accepted), c.vouched); err != nil {
		return fmt.Errorf("pin the host key of %s: %w", c.name, err)
	}
	return nil
}
