package spec

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

var envPattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// use is one place where the cluster has content or a secret.
type use struct {
	at      keyPath
	content Content
	// prepare checks the bytes and returns them as nodes get them. Its error
	// never repeats them. It is nil for a password.
	prepare func([]byte) ([]byte, error)
}

func (c Cluster) uses() []use {
	var uses []use
	add := func(at keyPath, content Content, prepare func([]byte) ([]byte, error)) {
		if !content.IsZero() {
			uses = append(uses, use{at, content, prepare})
		}
	}
	settings := func(at keyPath, s Settings) {
		add(at.key("cloudInit"), s.CloudInit, asText(checkCloudInit))
		for i, f := range s.Files {
			add(at.key("files").index(i).key("content"), f.Content, exact)
		}
		for i, h := range s.Hooks {
			add(at.key("hooks").index(i).key("script"), h.Script, asText(checkScript))
			add(at.key("hooks").index(i).key("unit"), h.Unit, asText(checkUnit))
		}
	}
	add("kubernetes.coreDNS.corefile", c.Kubernetes.CoreDNS.Corefile, asText(checkCorefile))
	add("kubernetes.oidc.ca", c.Kubernetes.OIDC.CA, checked(checkCertificates))
	add("kubernetes.audit.policy", c.Kubernetes.Audit.Policy, preparePolicy)
	for i, p := range c.Pools {
		settings(keyPath("pools").index(i), p.Settings)
	}
	settings("nodes", c.Nodes)
	if d := c.DNS; d != nil {
		add("dns.cloudflare.token", Content{Secret: cmp.Or(d.Cloudflare, &Cloudflare{}).Token}, nil)
		add("dns.rfc2136.secret", Content{Secret: cmp.Or(d.RFC2136, &RFC2136{}).Secret}, nil)
	}
	for i, r := range c.Registries {
		add(keyPath("registries").index(i).key("ca"), r.CA, checked(checkCertificates))
		add(keyPath("registries").index(i).key("password"), Content{Secret: r.Password}, nil)
	}
	add("proxy.password", Content{Secret: c.Proxy.Password}, nil)
	add("backups.s3.accessKey", Content{Secret: c.Backups.S3.AccessKey}, nil)
	add("backups.s3.secretKey", Content{Secret: c.Backups.S3.SecretKey}, nil)
	add("backups.s3.sessionToken", Content{Secret: c.Backups.S3.SessionToken}, nil)
	add("backups.s3.ca", c.Backups.S3.CA, checked(checkCertificates))
	for i, a := range c.Addons {
		add(keyPath("addons").index(i).key("manifest"), a.Manifest, checked(checkManifest))
		add(keyPath("addons").index(i).key("secretValues"), Content{Secret: a.SecretValues}, checked(checkValues))
	}
	return uses
}

// contents checks the shape of references, and text that is written in place.
func (ps *Problems) contents(c Cluster) {
	for _, u := range c.uses() {
		switch content := u.content; {
		case content.FromEnv != "" && content.FromFile != "", content.IsSecret() && content.Text != "":
			ps.addf(u.at, "has more than one source: choose one")
		case content.FromEnv != "" && !envPattern.MatchString(content.FromEnv):
			ps.addf(u.at.key("fromEnv"), "must be the name of an environment variable, without $")
		case content.IsSecret():
			ps.check(u.at.key("fromFile"), validLine(content.FromFile))
		case !utf8.ValidString(content.Text):
			ps.addf(u.at, "is not UTF-8 text: use fromFile")
		default:
			data, err := content.Read()
			if err == nil {
				_, err = u.prepare(data)
			}
			ps.check(u.at, err)
		}
	}
}

func exact(data []byte) ([]byte, error) { return data, nil }

// checked is for formats whose readers take CRLF, but not a byte order mark.
func checked(check func([]byte) error) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		data, err := toUTF8(data)
		if err != nil {
			return nil, err
		}
		return data, check(data)
	}
}

// asText is for formats in which a carriage return breaks the first line.
func asText(check func([]byte) error) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		data, err := unixText(data)
		if err != nil {
			return nil, err
		}
		return data, check(data)
	}
}

func checkScript(data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("is empty")
	}
	return nil
}

// checkCorefile asks for the plugins that Services' names and the pods' probes need.
func checkCorefile(data []byte) error {
	for _, plugin := range []string{"kubernetes", "health", "ready"} {
		if !regexp.MustCompile(`(?m)^\s*` + plugin + `\b`).Match(data) {
			return fmt.Errorf("lacks the plugin %s: begin with the Corefile in the ConfigMap coredns of kube-system (for a path, write {fromFile: PATH})", plugin)
		}
	}
	return nil
}

func checkUnit(data []byte) error {
	for line := range bytes.Lines(data) {
		if string(bytes.TrimSpace(line)) == "[Service]" {
			return nil
		}
	}
	return errors.New("is not the text of a systemd service, with a [Service] section")
}

func checkCloudInit(data []byte) error {
	first, _, _ := bytes.Cut(data, []byte("\n"))
	switch {
	case bytes.HasPrefix(first, []byte("#!")):
		return checkScript(data)
	case string(bytes.TrimRight(first, " \t")) != "#cloud-config":
		return errors.New("must start with #! or with the line #cloud-config")
	}
	var mapping struct{}
	return unmarshalQuietly(data, &mapping)
}

func preparePolicy(data []byte) ([]byte, error) {
	data, err := checked(checkPolicy)(data)
	// The API server takes whatever starts with a brace for JSON.
	if err == nil && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return yaml.JSONToYAML(data)
	}
	return data, err
}

func checkPolicy(data []byte) error {
	var policy struct {
		APIVersion string                   `json:"apiVersion"`
		Kind       string                   `json:"kind"`
		Rules      []struct{ Level string } `json:"rules"`
	}
	if err := unmarshalQuietly(data, &policy); err != nil {
		return err
	}
	if policy.APIVersion != "audit.k8s.io/v1" || policy.Kind != "Policy" {
		return errors.New("must have apiVersion: audit.k8s.io/v1 and kind: Policy")
	}
	// The API server does not start with either of these mistakes.
	if len(policy.Rules) == 0 {
		return errors.New("needs at least one rule")
	}
	for i, rule := range policy.Rules {
		if oneOf(rule.Level, "None", "Metadata", "Request", "RequestResponse") != nil {
			return fmt.Errorf("rule %d needs a level of None, Metadata, Request or RequestResponse", i+1)
		}
	}
	return nil
}

var linePattern = regexp.MustCompile(`yaml: (line \d+):`)

// unmarshalQuietly keeps only the line of the parser's error, which may quote a secret.
func unmarshalQuietly(data []byte, into any) error {
	err := yaml.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	if m := linePattern.FindStringSubmatch(err.Error()); m != nil {
		return fmt.Errorf("is not valid YAML, near its %s", m[1])
	}
	return errors.New("is not a YAML mapping of the right shape")
}

func checkCertificates(data []byte) error {
	found := 0
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		found++
		if block.Type != "CERTIFICATE" {
			return fmt.Errorf("must hold only certificates, and PEM block %d is something else", found)
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return fmt.Errorf("certificate %d: %w", found, err)
		}
	}
	if found == 0 {
		return errors.New("is not a PEM certificate (for a path, write {fromFile: PATH})")
	}
	return nil
}
