package remote

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// ErrNoKey says that the user has no key at all, so that one can be generated.
var ErrNoKey = errors.New("no SSH key found")

// KeyOptions says where to look for the key: Path, else the agent, else the
// user's usual files.
type KeyOptions struct {
	// Path names a private key, and may start with ~.
	Path        string
	Home        string
	AgentSocket string
	// Want has the authorized_keys lines of the keys that the cluster accepts,
	// if any. One of those is preferred wherever it is found.
	Want string
	// Also lists more private key files in which to look for Want.
	Also []string
	// Passphrase is nil without a terminal. It is asked at most once a key, and
	// not at all when the agent holds that key. For a key that only
	// ~/.ssh/config names, it is asked when that host is first dialled.
	Passphrase func(path string) ([]byte, error)
}

// Files returns those of the named, the usual and the given key files that exist.
func (o KeyOptions) Files(more ...string) []string {
	var paths []string
	for _, path := range slices.Concat([]string{o.Path}, usualPaths(o.Home), more) {
		if _, err := os.Stat(expandHome(path, o.Home)); err == nil {
			paths = append(paths, expandHome(path, o.Home))
		}
	}
	return paths
}

// Keys is the key that hk logs in with, and the user's others for their own hosts.
type Keys struct {
	primary identity
	// named is KeyOptions.Path, which Want may have displaced as the primary.
	named string
	ring  *keyring
}

// LoadKeys finds and unlocks the key.
func LoadKeys(o KeyOptions) (*Keys, error) {
	// A stale SSH_AUTH_SOCK is common, and ssh goes on without it too.
	held, _ := agentIdentities(o.AgentSocket)
	k := &Keys{named: expandHome(o.Path, o.Home), ring: &keyring{
		home:       o.Home,
		agent:      held,
		passphrase: o.Passphrase,
		files:      map[string]*keyFile{},
	}}
	err := ErrNoKey
	// Where several are at hand, the named one says who the operator is.
	wanted := slices.Collect(strings.Lines(o.Want))
	if len(wanted) > 1 && k.named != "" {
		if public := k.ring.file(k.named).public; public != nil && strings.Contains(o.Want, authorizedLine(public)) {
			wanted = []string{authorizedLine(public)}
		}
	}
	for _, line := range wanted {
		if k.primary, err = k.wanted(line, o.Also); !errors.Is(err, ErrNoKey) {
			break
		}
	}
	if errors.Is(err, ErrNoKey) {
		k.primary, err = k.first()
	}
	if err != nil {
		return nil, err
	}
	return k, nil
}

// AuthorizedKey returns the primary key as one line, without a comment.
func (k *Keys) AuthorizedKey() string { return authorizedLine(k.primary.signer.PublicKey()) }

// Source returns the primary key's path, or "ssh-agent".
func (k *Keys) Source() string { return k.primary.source }

func usualPaths(home string) []string {
	if home == "" {
		return nil
	}
	dir := filepath.Join(home, ".ssh")
	return []string{filepath.Join(dir, "id_ed25519"), filepath.Join(dir, "id_ecdsa"), filepath.Join(dir, "id_rsa")}
}

// wanted looks for one key everywhere, first where that takes no passphrase.
func (k *Keys) wanted(line string, also []string) (identity, error) {
	want, err := parseAuthorizedKey(line)
	if err != nil {
		return identity{}, fmt.Errorf("read the cluster's public SSH key: %w", err)
	}
	var locked, opaque []string
	for _, path := range slices.Concat([]string{k.named}, usualPaths(k.ring.home), also) {
		if path == "" {
			continue
		}
		path = expandHome(path, k.ring.home)
		switch f := k.ring.file(path); {
		case f.locked && f.public == nil:
			opaque = append(opaque, path)
		case !sameKey(f.public, want):
		case f.locked:
			locked = append(locked, path)
		default:
			if id, err := k.ring.identity(path); err == nil {
				return id, nil
			}
		}
	}
	if held, ok := inAgent(k.ring.agent, want); ok {
		return held, nil
	}
	if len(locked) > 0 {
		return k.ring.identity(locked[0])
	}
	for _, path := range opaque {
		if id, err := k.ring.identity(path); err == nil && sameKey(id.signer.PublicKey(), want) {
			return id, nil
		}
	}
	return identity{}, ErrNoKey
}

func (k *Keys) first() (identity, error) {
	if k.named != "" {
		return k.ring.identity(k.named)
	}
	for _, held := range k.ring.agent {
		// A certificate cannot go into authorized_keys.
		if _, certificate := held.signer.PublicKey().(*ssh.Certificate); !certificate {
			return held, nil
		}
	}
	var unusable error
	for _, path := range usualPaths(k.ring.home) {
		id, err := k.ring.identity(path)
		switch {
		case errors.Is(err, errKeyMissing):
		case errors.Is(err, errKeyLocked), errors.Is(err, errKeyUnreadable), errors.Is(err, errKeyIsPublic):
			unusable = cmp.Or(unusable, err)
		default:
			return id, err
		}
	}
	return identity{}, cmp.Or(unusable, ErrNoKey)
}

// offer lists the keys to try on r, likeliest first, and says why any that
// ~/.ssh/config names for it cannot be used.
func (k *Keys) offer(r *route, own bool) (keys []identity, unusable []error) {
	add := func(id identity) {
		if !slices.ContainsFunc(keys, func(o identity) bool { return sameKey(o.signer.PublicKey(), id.signer.PublicKey()) }) {
			keys = append(keys, id)
		}
	}
	addUnlocked := func(path string) {
		if path != "" && !k.ring.file(path).locked {
			if id, err := k.ring.identity(path); err == nil {
				add(id)
			}
		}
	}
	agent := k.ring.agent
	if r.identityAgent != "" {
		var err error
		if agent, err = agentIdentities(r.identityAgent); err != nil {
			unusable = append(unusable, fmt.Errorf("the keys of IdentityAgent: %w", err))
		}
	}
	add(k.primary)
	addUnlocked(k.named)
	for _, path := range r.identityFiles {
		// IdentityFile may name a public key, to pick one of the agent's.
		if held, ok := inAgent(agent, k.ring.file(path).public); ok {
			add(held)
		} else if id, err := k.ring.identity(path); err == nil {
			add(id)
		} else if errors.Is(err, errKeyMissing) {
			unusable = append(unusable, fmt.Errorf("the IdentityFile %s %w", path, errKeyMissing))
		} else {
			unusable = append(unusable, err)
		}
	}
	if own && !r.identitiesOnly {
		for _, held := range agent {
			add(held)
		}
		for _, path := range usualPaths(k.ring.home) {
			addUnlocked(path)
		}
	}
	return keys, unusable
}
