package spec

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// expand resolves a document's aliases and merge keys in place, and drops and
// reports duplicate keys. Aliases may add room bytes. Past a limit, or at YAML
// that a cluster file has no use for, the tree is nil.
func expand(root *yaml.Node, room int) (*yaml.Node, Problems) {
	e := expander{room: room, anchors: map[*yaml.Node]extent{}}
	if _, ok := e.node("", root, 0); !ok {
		return nil, e.problems
	}
	return root, e.problems
}

// extent is about how many bytes and levels a node takes when written out.
type extent struct{ bytes, levels int }

type expander struct {
	room int
	// anchors has the anchored nodes that have been expanded to their end.
	anchors  map[*yaml.Node]extent
	problems Problems
}

func (e *expander) stop(n *yaml.Node, format string, args ...any) (extent, bool) {
	e.problems = append(e.problems, fileProblem(n.Line, format, args...)...)
	return extent{}, false
}

// node visits each node once: an alias shares the children of its anchor, so
// that a file which would expand without bound is measured, not built.
func (e *expander) node(at keyPath, n *yaml.Node, depth int) (extent, bool) {
	if n.Kind == yaml.AliasNode {
		return e.alias(n, depth)
	}
	if n.Style&yaml.TaggedStyle != 0 {
		if n.Kind != yaml.ScalarNode || n.ShortTag() != "!!str" {
			return e.stop(n, "YAML tags are not supported (text that starts with ! needs quotes)")
		}
		n.Style = yaml.DoubleQuotedStyle
	}
	size := extent{bytes: len(n.Value) + len(", ")}
	if n.Kind != yaml.ScalarNode {
		if depth == maxDepth {
			return e.stop(n, "%v", errTooDeep)
		}
		size.levels = 1
	}
	for i, child := range n.Content {
		s, ok := e.node(childPath(at, n, i), child, depth+1)
		if !ok {
			return extent{}, false
		}
		size = extent{size.bytes + s.bytes, max(size.levels, s.levels+1)}
	}
	if n.Kind == yaml.MappingNode && !e.mapping(at, n) {
		return extent{}, false
	}
	if n.Anchor != "" {
		e.anchors[n] = size
	}
	return size, true
}

// childPath is only worked out for children that can hold a duplicate key.
func childPath(at keyPath, n *yaml.Node, i int) keyPath {
	switch {
	case len(n.Content[i].Content) == 0:
		return at
	case n.Kind == yaml.SequenceNode:
		return at.index(i)
	}
	return at.key(n.Content[i-i%2].Value)
}

func (e *expander) alias(n *yaml.Node, depth int) (extent, bool) {
	size, ok := e.anchors[n.Alias]
	e.room -= size.bytes
	switch {
	case !ok:
		return e.stop(n, "this alias refers to itself, or to another document")
	case e.room < 0:
		return e.stop(n, "larger than the limit of 1 MiB once aliases are expanded")
	case depth+size.levels > maxDepth:
		return e.stop(n, "%v once aliases are expanded", errTooDeep)
	}
	line := n.Line
	*n = *n.Alias
	n.Line = line
	return size, true
}

// mapping leaves each key once. A mapping's own keys win over merged ones, and
// an earlier merge over a later.
func (e *expander) mapping(at keyPath, n *yaml.Node) bool {
	var own, merged []*yaml.Node
	lines := make(map[string]int, len(n.Content)/2)
	for key, value := range pairs(n) {
		first, duplicate := lines[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			e.stop(key, "a key must be text (a value that starts with {{ needs quotes)")
			return false
		case duplicate:
			if len(e.problems) <= maxShown {
				e.problems = append(e.problems, at.key(key.Value).problem(key.Line, "duplicate key: it is also on line %d", first))
			}
			continue
		case isPlain(key) && key.Value == "<<" && value.Kind == yaml.SequenceNode:
			merged = value.Content
		case isPlain(key) && key.Value == "<<":
			merged = []*yaml.Node{value}
		default:
			own = append(own, key, value)
		}
		lines[key.Value] = key.Line
	}
	if i := slices.IndexFunc(merged, func(m *yaml.Node) bool { return m.Kind != yaml.MappingNode }); i >= 0 {
		e.stop(merged[i], "<< merges a mapping, or a list of mappings")
		return false
	}
	for _, m := range merged {
		for key, value := range pairs(m) {
			if _, ok := lines[key.Value]; !ok {
				own, lines[key.Value] = append(own, key, value), key.Line
			}
		}
	}
	n.Content = own
	return true
}
