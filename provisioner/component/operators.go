package component

import (
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// OperatorKey is a person's public SSH key, as its type and its base64.
type OperatorKey struct{ Name, Key string }

func (o OperatorKey) String() string { return o.Name + ", with the SSH key " + fingerprint(o.Key) }

// fingerprint returns what ssh-keygen -l prints for a key.
func fingerprint(key string) string {
	parsed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key))
	if err != nil {
		return key
	}
	return ssh.FingerprintSHA256(parsed)
}

// operators is who may log in. Without any, hk leaves authorized_keys alone.
func (n Node) operators() node.Component {
	c := node.Component{Name: OperatorsName}
	if len(n.Operators) == 0 {
		return c
	}
	var keys, revoked []byte
	for _, operator := range n.Operators {
		keys = fmt.Appendf(keys, "%s hk:%s\n", operator.Key, operator.Name)
		if !n.Facts.Authorized[operator.Key] {
			c.Faults = append(c.Faults, "give root access to "+operator.String())
		}
	}
	for _, key := range n.Revoked {
		revoked = fmt.Appendln(revoked, key)
		if n.Facts.Authorized[key] {
			c.Faults = append(c.Faults, "shut out the SSH key "+fingerprint(key))
		}
	}
	c.Files = []node.File{{Path: "/etc/hk/operators/keys", Content: keys}, {Path: "/etc/hk/operators/revoked", Content: revoked}}
	c.Activate = scripts.ActivateOperators
	return c
}
