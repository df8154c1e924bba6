package hetznerapi

import (
	"regexp"
	"slices"
	"strings"
)

var (
	labelWord = regexp.MustCompile(`^[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$`)
	hostname  = regexp.MustCompile(`^(?i)[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`)
	setTerm   = regexp.MustCompile(`^(\S+)\s+(in|notin)\s*\((.*)\)$`)
	valueTerm = regexp.MustCompile(`^([^\s!=]+)\s*(==|=|!=)\s*(\S*)$`)
	// A comma inside brackets does not end a term.
	nextTerm = regexp.MustCompile(`^((?:[^,()]|\([^()]*\))+)(?:,|$)`)
)

func validKey(key string) bool {
	prefix, name, prefixed := strings.Cut(key, "/")
	if !prefixed {
		return labelWord.MatchString(key)
	}
	return len(prefix) <= 253 && hostname.MatchString(prefix) && labelWord.MatchString(name)
}

func validValue(value string) bool { return value == "" || labelWord.MatchString(value) }

func checkLabels(labels map[string]string) error {
	for key, value := range labels {
		switch {
		case !validKey(key):
			return invalid("labels", "key %q is not correctly formatted", key)
		case strings.HasPrefix(key, "hetzner.cloud/"):
			return invalid("labels", "the prefix hetzner.cloud/ is reserved")
		case !validValue(value):
			return invalid("labels", "value of %q is not correctly formatted", key)
		}
	}
	return nil
}

// selector is a label selector. An empty one matches everything.
type selector []term

// term asks for a key, with one of values if there are any, or for the opposite.
type term struct {
	key     string
	values  []string
	negated bool
}

func parseSelector(text string) (selector, error) {
	var terms selector
	for rest := text; rest != ""; {
		m := nextTerm.FindStringSubmatch(rest)
		if m == nil {
			return nil, invalid("label_selector", "cannot parse %q", text)
		}
		t := parseTerm(strings.TrimSpace(m[1]))
		if !validKey(t.key) || slices.ContainsFunc(t.values, func(v string) bool { return !validValue(v) }) {
			return nil, invalid("label_selector", "cannot parse %q", m[1])
		}
		terms, rest = append(terms, t), rest[len(m[0]):]
	}
	return terms, nil
}

func parseTerm(text string) term {
	if m := setTerm.FindStringSubmatch(text); m != nil {
		values := strings.Split(m[3], ",")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		return term{m[1], values, m[2] == "notin"}
	}
	if m := valueTerm.FindStringSubmatch(text); m != nil {
		return term{m[1], []string{m[3]}, m[2] == "!="}
	}
	key, negated := strings.CutPrefix(text, "!")
	return term{key: key, negated: negated}
}

func (s selector) matches(labels map[string]string) bool {
	for _, t := range s {
		value, has := labels[t.key]
		if holds := has && (t.values == nil || slices.Contains(t.values, value)); holds == t.negated {
			return false
		}
	}
	return true
}
