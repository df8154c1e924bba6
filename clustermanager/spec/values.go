package spec

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

var errTwoForms = errors.New("is needed both byte for byte and as plain text: save it as UTF-8 with LF line ends and no byte order mark")

// Values is what a cluster's references held when they were read. It is never stored.
type Values struct {
	contents  map[Content][]byte
	passwords map[Secret]string
	charts    map[Folder]map[string][]byte
	secrets   []string
	// Unread is why the addons' references were left out. Work on nodes can do without them.
	Unread error
}

// ReadAll reads every reference once, checks what it holds, and returns all
// failures together as Problems.
func (c Cluster) ReadAll() (Values, error) {
	v := Values{contents: map[Content][]byte{}, passwords: map[Secret]string{}, charts: map[Folder]map[string][]byte{}}
	var ps Problems
	type reading struct {
		data []byte
		err  error
	}
	// A reference may be a pipe, which can be read only once.
	readings := map[Content]reading{}
	for _, u := range c.uses() {
		r, ok := readings[u.content]
		if !ok {
			r.data, r.err = u.content.Read()
			readings[u.content] = r
		}
		switch {
		case r.err != nil:
			ps.check(u.at, r.err)
			ps[len(ps)-1].unread = true
		case u.prepare == nil:
			ps.check(u.at, v.addPassword(u.content.Secret, r.data))
		default:
			ps.check(u.at, v.addContent(u, r.data))
		}
	}
	for i, a := range c.Addons {
		if a.Chart.Path != "" {
			var err error
			v.charts[a.Chart.Path], err = a.Chart.Path.read()
			ps.check(keyPath("addons").index(i).key("chart").key("path"), err)
		}
		// Helm's errors may quote a single value.
		var values any
		_ = yaml.Unmarshal(v.Content(Content{Secret: a.SecretValues}), &values)
		v.addTexts(values)
	}
	if len(ps) > 0 {
		return Values{}, ps
	}
	for _, r := range c.Registries {
		v.addLogin(r.Username, r.Password)
	}
	v.addLogin(c.Proxy.Username, c.Proxy.Password)
	for _, key := range []Secret{c.Backups.S3.AccessKey, c.Backups.S3.SecretKey, c.Backups.S3.SessionToken} {
		v.addSecret(v.Secret(key))
	}
	slices.SortFunc(v.secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	v.secrets = slices.Compact(v.secrets)
	return v, nil
}

// CheckReferences is ReadAll for a machine that has no secrets. It checks each reference
// that can be read, and returns a sentence for each that cannot.
func (c Cluster) CheckReferences() (unread []string, err error) {
	_, err = c.ReadAll()
	ps, _ := errors.AsType[Problems](err)
	ps = slices.DeleteFunc(ps, func(p Problem) bool {
		if p.unread {
			unread = append(unread, "not checked: "+p.String())
		}
		return p.unread
	})
	return unread, ps.err()
}

func (v *Values) addPassword(s Secret, raw []byte) error {
	value, err := s.trim(raw)
	if err != nil {
		return err
	}
	// JSON keys of several lines are passwords at some registries.
	if !isLine(strings.NewReplacer("\n", "", "\r", "", "\t", "").Replace(string(value))) {
		return fmt.Errorf("%s holds control characters, or is not UTF-8 text", s.origin())
	}
	v.passwords[s] = string(value)
	return nil
}

func (v *Values) addContent(u use, raw []byte) error {
	data, err := u.prepare(raw)
	switch {
	case err != nil && u.content.IsSecret():
		return fmt.Errorf("%s: %w", u.content.origin(), err)
	case err != nil:
		return err
	}
	if earlier, ok := v.contents[u.content]; ok && !bytes.Equal(earlier, data) {
		return errTwoForms
	}
	v.contents[u.content] = data
	if u.content.IsSecret() {
		v.addSecret(string(bytes.TrimSpace(data)))
	}
	return nil
}

func (v *Values) addSecret(text string) {
	// Redacting a word or two would garble a log, and no log holds a huge file.
	const shortest, longest = 6, 64 << 10
	if len(text) >= shortest && len(text) <= longest {
		v.secrets = append(v.secrets, text)
	}
}

// ReadForNodes is ReadAll, where a failure of the addons' alone only sets Unread.
// It leaves out the DNS service's secret, without which only the records cannot be kept.
func (c Cluster) ReadForNodes() (Values, error) {
	c.DNS = nil
	v, unread := c.ReadAll()
	if unread == nil {
		return v, nil
	}
	c.Addons = nil
	v, err := c.ReadAll()
	if v.Unread = unread; err != nil {
		return Values{}, unread
	}
	return v, nil
}

func (v *Values) addTexts(value any) {
	switch value := value.(type) {
	case string:
		v.addSecret(value)
	case []any:
		for _, item := range value {
			v.addTexts(item)
		}
	case map[string]any:
		for _, item := range value {
			v.addTexts(item)
		}
	}
}

// Chart returns the files of a local chart, by their paths within it.
func (v Values) Chart(f Folder) map[string][]byte { return v.charts[f] }

// addLogin notes the forms that a password takes in URLs and in HTTP headers.
func (v *Values) addLogin(username string, s Secret) {
	if password, ok := v.passwords[s]; ok {
		v.secrets = append(v.secrets, password,
			strings.TrimPrefix(url.UserPassword("", password).String(), ":"),
			base64.StdEncoding.EncodeToString([]byte(username+":"+password)))
	}
}

// Content returns c's bytes as a node gets them. They must not be changed.
func (v Values) Content(c Content) []byte {
	if data, ok := v.contents[c]; ok {
		return data
	}
	return []byte(c.Text)
}

// Secret returns a password, or "" for the zero Secret.
func (v Values) Secret(s Secret) string { return v.passwords[s] }

// Secrets lists the text that logs must not show, longest first.
func (v Values) Secrets() []string { return slices.Clone(v.secrets) }
