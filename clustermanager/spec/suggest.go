package spec

import (
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
	"go.yaml.in/yaml/v4"
)

// unknown reports a key with the best help there is: the key that it is a slip
// for, the places where it belongs, or else the keys that are allowed here.
func (d *decoder) unknown(at keyPath, key *yaml.Node, fields []field) {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	var hints []string
	if homes := d.homes(key.Value); len(homes) > 0 {
		hints = append(hints, "it belongs "+strings.Join(homes, " or "))
	}
	switch meant := nearest(key.Value, names); {
	case meant != "":
		hints = append(hints, "did you mean "+meant+"?")
		d.unread[at.key(meant)] = true
	case strings.ContainsAny(key.Value, ":= "):
		// In {password:hunter2}, the key is all of that.
		d.refuse(at, key, "expected key: value, with a space after the colon")
		return
	case len(hints) == 0:
		hints = append(hints, "the keys here are "+strings.Join(names, ", "))
	}
	d.refuse(at.key(key.Value), key, "unknown key: %s", strings.Join(hints, "; "))
}

// homes lists the places that take a key of this name.
func (d *decoder) homes(name string) []string {
	var homes []string
	for _, k := range d.keys {
		switch {
		case k.name != name:
		case k.parent == "":
			homes = append(homes, "at the top level")
		default:
			homes = append(homes, "under "+k.parent)
		}
	}
	// A key such as name is in too many places for that to help.
	if len(homes) > 4 {
		return nil
	}
	return homes
}

// nearest finds the name that word is probably a slip for, or returns "".
func nearest(word string, names []string) string {
	if slices.Contains(names, word) {
		return word
	}
	if len(word) > maxQuoted {
		return ""
	}
	word = strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(word))
	best, least := "", len(word)+1
	for _, name := range names {
		lower := strings.ToLower(name)
		edits := edlib.OSADamerauLevenshteinDistance(word, lower)
		// issuer for issuerURL, or key for privateKey.
		part := len(word) >= 3 && (strings.HasPrefix(lower, word) || strings.HasSuffix(lower, word))
		if part {
			edits = min(edits, 2)
		}
		if edits < least && (part || edits <= min(max(len(name)/3, 1), 3)) {
			best, least = name, edits
		}
	}
	return best
}
