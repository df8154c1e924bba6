package spec

import (
	"errors"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
)

var (
	// With "hk:" before it, a name fits a certificate's common name of 64 characters.
	operatorPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9._@-]{0,59}[a-z0-9])?$`)

	errNotPublicKey = errors.New("is not an SSH public key: paste the line of a .pub file")
)

// Operator is a person who runs the cluster.
type Operator struct {
	Name string `json:"name"`
	// SSHKeys are the lines of .pub files.
	SSHKeys []string `json:"sshKeys"`
}

// User returns the operator's name in Kubernetes.
func (o Operator) User() string { return "hk:" + o.Name }

// Keys returns each valid key as "TYPE BASE64", without its comment.
func (o Operator) Keys() []string {
	var keys []string
	for _, line := range o.SSHKeys {
		if key, err := canonicalKey(line); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// OperatorKeys returns the Keys of all operators.
func (c Cluster) OperatorKeys() []string {
	var keys []string
	for _, o := range c.Operators {
		keys = append(keys, o.Keys()...)
	}
	return keys
}

// canonicalKey never repeats the line, which may be a private key.
func canonicalKey(line string) (string, error) {
	line = strings.TrimSpace(line)
	for _, mark := range []string{"PRIVATE KEY", "AGE-SECRET-KEY-", "PuTTY-User-Key-File"} {
		if strings.Contains(line, mark) {
			return "", errors.New("is a private key: take it out of this file, and give the public one")
		}
	}
	if !isLine(strings.ReplaceAll(line, "\t", " ")) {
		return "", errors.New("must be one key, on one line")
	}
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return "", errNotPublicKey
	}
	switch _, certificate := key.(*ssh.Certificate); {
	case len(options) > 0:
		return "", errors.New("must start with the key's type: options are not supported")
	case certificate:
		return "", errors.New("is a certificate: give the key itself")
	case key.Type() == "ssh-dss":
		return "", errors.New("is a DSA key, which sshd refuses")
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), nil
}

func (ps *Problems) operators(operators []Operator) {
	names, keys := unique{}, map[string]keyPath{}
	for i, o := range operators {
		at := keyPath("operators").index(i)
		ps.check(at.key("name"), matches(operatorPattern, o.Name,
			"a name of up to 61 lower-case letters, digits, '.', '_', '@' and '-', with a letter or digit at each end"))
		ps.check(at.key("name"), names.claim(o.Name, at))
		if len(o.SSHKeys) == 0 {
			ps.addf(at.key("sshKeys"), "needs at least one public key")
		}
		for j, line := range o.SSHKeys {
			at := at.key("sshKeys").index(j)
			key, err := canonicalKey(line)
			switch first, taken := keys[key]; {
			case err != nil:
				ps.check(at, err)
			case taken:
				ps.addf(at, "is the same key as %s", first)
			default:
				keys[key] = at
			}
		}
	}
}
