package spec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
)

const (
	defaultRetention = 14
	defaultRegion    = "us-east-1"
)

var (
	// curl's versions disagree on how to sign a path with other characters.
	prefixPattern = regexp.MustCompile(`^/?(\w[\w.-]{0,99}/){0,7}\w[\w.-]{0,99}/?$`)
	bucketPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
	regionPattern = regexp.MustCompile(`^[\w-]{1,63}$`)
)

// Backups says when backups are made, where they go and who can open them.
type Backups struct {
	Schedule Schedule `json:"schedule,omitempty"`
	// Retention is a pointer so that 0 is refused, and not taken for the default.
	Retention *int `json:"retention,omitempty"`
	S3        S3   `json:"s3,omitzero"`
	// Volumes puts the local ones in each scheduled backup.
	Volumes bool `json:"volumes,omitempty"`
	// Recipients are age recipients or SSH public keys, beyond the operators'.
	Recipients []string `json:"recipients,omitempty"`
}

// Keep returns how many scheduled backups are kept.
func (b Backups) Keep() int {
	if b.Retention == nil {
		return defaultRetention
	}
	return *b.Retention
}

// S3 is a place in S3-compatible storage. The zero value is none.
type S3 struct {
	Endpoint     string  `json:"endpoint,omitempty"`
	Region       string  `json:"region,omitempty"`
	Bucket       string  `json:"bucket,omitempty"`
	Prefix       string  `json:"prefix,omitempty"`
	AccessKey    Secret  `json:"accessKey,omitzero"`
	SecretKey    Secret  `json:"secretKey,omitzero"`
	SessionToken Secret  `json:"sessionToken,omitzero"`
	CA           Content `json:"ca,omitzero"`
}

// regionInHost finds the region in the endpoints of the services that put it there.
var regionInHost = regexp.MustCompile(`^https?://(?:s3[.-](?:dualstack\.)?([a-z]{2}-[a-z0-9-]+)\.(?:amazonaws\.com|backblazeb2\.com|wasabisys\.com|scw\.cloud)|([a-z0-9]+)\.your-objectstorage\.com)(?:[:/]|$)`)

// SigningRegion returns the region that requests are signed for.
func (s S3) SigningRegion() string {
	inHost := append(regionInHost.FindStringSubmatch(s.Endpoint), "", "", "")
	return cmp.Or(s.Region, inHost[1], inHost[2], defaultRegion)
}

// Folder returns the prefix without a slash at either end.
func (s S3) Folder() string { return strings.Trim(s.Prefix, "/") }

func (ps *Problems) backups(b Backups) {
	const at keyPath = "backups"
	if b.Schedule != "" {
		ps.check(at.key("schedule"), b.Schedule.valid())
	}
	if b.Keep() < 1 {
		ps.addf(at.key("retention"), "must be 1 or more")
	}
	if b.S3 != (S3{}) {
		ps.s3(at.key("s3"), b.S3)
	}
	if b.Volumes && (b.Schedule == "" || b.S3 == S3{}) {
		ps.addf(at.key("volumes"), "needs backups.schedule and backups.s3, since the masters have no room for them: without those, use hk cluster backup create --volumes")
	}
	for i, recipient := range b.Recipients {
		ps.check(at.key("recipients").index(i), validRecipient(strings.TrimSpace(recipient)))
	}
}

func (ps *Problems) s3(at keyPath, s S3) {
	switch u, err := parseURL(s.Endpoint); {
	case err != nil:
		ps.check(at.key("endpoint"), err)
	case u.Path != "" && u.Path != "/":
		ps.addf(at.key("endpoint"), "must have no path: the bucket and the prefix have their own keys")
	case u.Scheme == "http" && !s.CA.IsZero():
		ps.addf(at.key("ca"), "needs an https:// endpoint")
	}
	ps.check(at.key("region"), matches(regionPattern, s.SigningRegion(), "a region such as eu-central-1"))
	ps.check(at.key("bucket"), matches(bucketPattern, s.Bucket, "a bucket's name: 3 to 63 lower-case letters, digits, '.' and '-'"))
	if s.Prefix != "" {
		ps.check(at.key("prefix"), matches(prefixPattern, s.Prefix, "a folder such as hk/prod, of letters, digits, '_', '.' and '-'"))
	}
	if s.AccessKey == (Secret{}) {
		ps.check(at.key("accessKey"), errRequired)
	}
	if s.SecretKey == (Secret{}) {
		ps.check(at.key("secretKey"), errRequired)
	}
}

// validRecipient never repeats the text, which may be a private key.
func validRecipient(text string) error {
	if strings.HasPrefix(text, "age1") {
		if _, err := age.ParseX25519Recipient(text); err != nil {
			return errors.New("is not an X25519 age recipient: it is mistyped, or of a plugin or post-quantum kind, which nodes cannot encrypt to")
		}
		return nil
	}
	key, err := canonicalKey(text)
	if errors.Is(err, errNotPublicKey) {
		return fmt.Errorf("is not an age recipient (age1...), and %w", err)
	} else if err != nil {
		return err
	}
	if _, err := agessh.ParseRecipient(key); err != nil {
		return errors.New("is a key that age cannot use: it takes ed25519 keys, and RSA keys of 2048 bits or more")
	}
	return nil
}
