package hetzner

import (
	"context"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"

	"github.com/hk/hk/provisioner"
)

// labelNamedKey marks a key that UploadKey made. It belongs to no cluster.
const labelNamedKey = "hk/ssh-key"

// NamedKey is an SSH key in a project.
type NamedKey struct {
	Name, Fingerprint string
	// Reused says that the project had it before, perhaps under another name.
	Reused bool
}

// UploadKey puts a public key in the project, unless that has it already.
func UploadKey(ctx context.Context, account Account, name, authorizedKey string) (NamedKey, error) {
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(authorizedKey))
	if err != nil {
		return NamedKey{}, provisioner.Refusef("the public SSH key cannot be read: %w", err)
	}
	a, fingerprint := newAPI(account), ssh.FingerprintLegacyMD5(public)
	key, err := a.findKey(ctx, fingerprint)
	if err != nil {
		return NamedKey{}, err
	} else if key != nil {
		return NamedKey{Name: key.Name, Fingerprint: fingerprint, Reused: true}, nil
	}
	_, err = call(ctx, a, "upload the SSH key", func() (*hcloud.SSHKey, *hcloud.Response, error) {
		return a.SSHKey.Create(ctx, hcloud.SSHKeyCreateOpts{Name: name, PublicKey: authorizedKey, Labels: map[string]string{labelNamedKey: "true"}})
	})
	if mayExist(err) {
		if found, findErr := a.findKey(ctx, fingerprint); findErr == nil && found != nil {
			name, err = found.Name, nil
		}
	}
	if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
		err = provisioner.Refusef("the project has another SSH key called %q: choose another name", name)
	}
	return NamedKey{Name: name, Fingerprint: fingerprint}, err
}

// DeleteKey removes a key if UploadKey made it under that name, and reports whether it did.
func DeleteKey(ctx context.Context, account Account, name, fingerprint string) (bool, error) {
	a := newAPI(account)
	key, err := a.findKey(ctx, fingerprint)
	if err != nil || key == nil || key.Name != name || key.Labels[labelNamedKey] == "" {
		return false, err
	}
	_, err = call(ctx, a, "delete the SSH key", func() (struct{}, *hcloud.Response, error) {
		resp, err := a.SSHKey.Delete(ctx, key)
		return struct{}{}, resp, err
	})
	if hcloud.IsError(err, hcloud.ErrorCodeNotFound) { // an earlier try's reply was lost
		err = nil
	}
	return err == nil, err
}

func (a api) findKey(ctx context.Context, fingerprint string) (*hcloud.SSHKey, error) {
	return call(ctx, a, "look for the SSH key", func() (*hcloud.SSHKey, *hcloud.Response, error) {
		return a.SSHKey.GetByFingerprint(ctx, fingerprint)
	})
}
