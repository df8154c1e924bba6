package spec

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v4"
)

const referenceForms = "{fromEnv: NAME} or {fromFile: PATH}"

func (d *decoder) content(at keyPath, n *yaml.Node, c *Content) {
	if n.Kind == yaml.ScalarNode {
		c.Text = n.Value
	} else if !d.reference(at, n, &c.Secret) {
		d.refuse(at, n, "expected text (start a block of lines with |), %s", referenceForms)
	}
}

func (d *decoder) secret(at keyPath, n *yaml.Node, s *Secret) {
	if !d.reference(at, n, s) {
		d.refuse(at, n, "a secret is never written in this file: use %s", referenceForms)
	}
}

// reference is false for what does not look like one.
func (d *decoder) reference(at keyPath, n *yaml.Node, s *Secret) bool {
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		return false
	}
	for key, value := range pairs(n) {
		text := value.Kind == yaml.ScalarNode && !isNull(value) && value.Value != ""
		switch meant := nearest(key.Value, []string{"fromEnv", "fromFile"}); {
		case meant == "":
			return false
		case meant != key.Value:
			d.refuse(at.key(key.Value), key, "unknown key: did you mean %s?", meant)
			d.unread[at] = true
		case !text:
			d.refuse(at, value, "expected %s", referenceForms)
		case meant == "fromEnv":
			s.FromEnv = value.Value
		default:
			s.FromFile = d.absolute(value.Value)
		}
	}
	return true
}

func (d *decoder) fields(at keyPath, n *yaml.Node, f *Fields) {
	if !d.isMapping(at, n) || len(n.Content) == 0 {
		return
	}
	*f = make(Fields, len(n.Content)/2)
	for key, value := range pairs(n) {
		at := at.key(key.Value)
		d.lines[at] = key.Line
		raw, err := json.Marshal(d.untyped(at, value))
		if err != nil {
			d.refuse(at, value, "%v", err)
		}
		(*f)[key.Value] = raw
	}
}

// untyped reads what only Kubernetes knows the type of. A scalar that YAML 1.1
// and 1.2 read differently is refused instead of guessed.
func (d *decoder) untyped(at keyPath, n *yaml.Node) any {
	switch {
	case d.full() || isNull(n):
		return nil
	case n.Kind == yaml.MappingNode:
		object := make(map[string]any, len(n.Content)/2)
		for key, value := range pairs(n) {
			object[key.Value] = d.untyped(at, value)
		}
		return object
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = d.untyped(at, item)
		}
		return list
	case !isPlain(n):
		return n.Value
	}
	if value, ok := parseBool(n.Value); ok {
		if !strings.EqualFold(n.Value, "true") && !strings.EqualFold(n.Value, "false") {
			d.refuse(at, n, "%s is ambiguous: write %t, or put it in quotes", n.Value, value)
		}
		return value
	}
	if strings.ContainsAny(n.Value[:1], "-0123456789") && json.Valid([]byte(n.Value)) {
		return json.Number(n.Value)
	}
	if tag := n.ShortTag(); tag == "!!int" || tag == "!!float" {
		d.refuse(at, n, "%s is ambiguous: write a plain decimal number, or put it in quotes", quote(n.Value))
	}
	return n.Value
}
