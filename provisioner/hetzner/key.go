package hetzner

import (
	"context"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"

	"github.com/hk/hk/provisioner"
)

func (p *Provider) publicKey() (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(p.cluster.AuthorizedKey))
	if err != nil {
		return nil, provisioner.Refusef("the operator's public SSH key cannot be read: %w", err)
	}
	return key, nil
}

func (p *Provider) currentKey() *hcloud.SSHKey {
	p.keyMu.Lock()
	defer p.keyMu.Unlock()
	return p.key
}

// renewKey finds the operator's key in the project, or uploads it, unless
// another goroutine has replaced the doubted one meanwhile. A key that was
// there already keeps its labels, and so is never this cluster's to delete.
func (p *Provider) renewKey(ctx context.Context, a api, doubted *hcloud.SSHKey) (*hcloud.SSHKey, error) {
	p.keyMu.Lock()
	defer p.keyMu.Unlock()
	if p.key != doubted {
		return p.key, nil
	}
	public, err := p.publicKey()
	if err != nil {
		return nil, err
	}
	fingerprint := ssh.FingerprintLegacyMD5(public) // the only kind that Hetzner knows
	key, err := a.findKey(ctx, fingerprint)
	if err == nil && key == nil {
		key, err = call(ctx, a, "upload the SSH key", func() (*hcloud.SSHKey, *hcloud.Response, error) {
			return a.SSHKey.Create(ctx, hcloud.SSHKeyCreateOpts{
				Name:      p.sharedName(strings.ReplaceAll(fingerprint, ":", "")[:8]),
				PublicKey: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))),
				Labels:    p.labels(),
			})
		})
	}
	if mayExist(err) {
		if found, findErr := a.findKey(ctx, fingerprint); findErr == nil && found != nil {
			key, err = found, nil
		}
	}
	if err != nil {
		return nil, err
	}
	p.key = key
	return key, nil
}
