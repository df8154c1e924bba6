package hetznerapi

import (
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"golang.org/x/crypto/ssh"
)

type sshKey struct {
	record
	public, fingerprint string
}

func (k *sshKey) view() schema.SSHKey {
	return schema.SSHKey{ID: k.id, Name: k.name, Labels: k.labels, Created: k.created, PublicKey: k.public, Fingerprint: k.fingerprint}
}

func (s *Server) listKeys(c *call) (reply, error) {
	rows := slices.DeleteFunc(c.keys.sorted(), func(k *sshKey) bool { return !c.wants("fingerprint", k.fingerprint) })
	return list(s, c, "ssh_keys", rows, (*sshKey).view)
}

func (s *Server) getKey(c *call) (reply, error) {
	k, err := c.keys.find(c)
	if err != nil {
		return reply{}, err
	}
	return ok(schema.SSHKeyGetResponse{SSHKey: k.view()})
}

func (s *Server) updateKey(c *call) (reply, error) {
	if _, err := c.keys.update(c, nil); err != nil {
		return reply{}, err
	}
	return s.getKey(c)
}

func (s *Server) createKey(c *call) (reply, error) {
	var req schema.SSHKeyCreateRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	public, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(req.PublicKey))
	if err != nil || len(options)+len(rest) > 0 {
		return reply{}, invalid("public_key", "must be one public key in OpenSSH format")
	}
	k := &sshKey{public: strings.TrimSpace(req.PublicKey), fingerprint: ssh.FingerprintLegacyMD5(public)}
	if k.record, err = c.keys.draft(s.nextID(), req.Name, req.Labels); err != nil {
		return reply{}, err
	}
	for _, other := range c.keys {
		if other.fingerprint == k.fingerprint {
			return reply{}, notUnique("public_key")
		}
	}
	c.keys[k.id] = k
	return created(schema.SSHKeyCreateResponse{SSHKey: k.view()})
}
