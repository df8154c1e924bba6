package backup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
)

// ErrNoRecipient says that nobody could open a backup.
var ErrNoRecipient = errors.New("there is no key to encrypt backups to: add an ed25519 or RSA key, or an age recipient, to backups.recipients")

// Recipients returns those of the SSH public keys and age recipients that every
// node's age can encrypt to, sorted and without comments, and a sentence on each
// of the others.
func Recipients(keys ...string) (usable, skipped []string, err error) {
	for _, key := range keys {
		if recipient, err := canonical(strings.TrimSpace(key)); err == nil {
			usable = append(usable, recipient)
		} else if !slices.Contains(skipped, err.Error()) {
			skipped = append(skipped, err.Error())
		}
	}
	if len(usable) == 0 {
		return nil, skipped, fmt.Errorf("%w%s", ErrNoRecipient, strings.Join(slices.Insert(slices.Clone(skipped), 0, ""), "\n  "))
	}
	slices.Sort(usable)
	return slices.Compact(usable), skipped, nil
}

func canonical(key string) (string, error) {
	// Other kinds of age recipient need a plugin, or a newer age than nodes have.
	if recipient, err := age.ParseX25519Recipient(key); err == nil {
		return recipient.String(), nil
	}
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key))
	if err != nil {
		return "", errors.New("a recipient is neither an SSH public key nor an X25519 age recipient")
	}
	line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
	if _, err := agessh.ParseRecipient(line); err != nil {
		return "", fmt.Errorf("the %s key %s cannot open backups: age takes only ed25519 keys, and RSA keys of 2048 bits or more",
			public.Type(), ssh.FingerprintSHA256(public))
	}
	return line, nil
}
