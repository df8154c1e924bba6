package spec

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// Text of these shapes is a string to every YAML reader, in a flow list too:
// a word or path, or an address or version with two dots.
var plainPattern = regexp.MustCompile(`^(([A-Za-z/]|~/)([\w./=@:+-]*[\w/])?|\d+\.\d+\.\d[\d./]*)$`)

// YAML writes the cluster as a file that Load reads back as the same cluster.
func (c Cluster) YAML() ([]byte, error) {
	// Going through JSON gives the names, order and omissions of stored state.
	data, err := json.Marshal(c)
	if err != nil {
		return nil, fmt.Errorf("write the cluster file: %w", err)
	}
	root, err := jsonTree(data)
	if err != nil {
		return nil, fmt.Errorf("write the cluster file: %w", err)
	}
	tidy(root)
	data, err = yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	if err != nil {
		return nil, fmt.Errorf("write the cluster file: %w", err)
	}
	return data, nil
}

// tidy chooses for each node the most readable style that loses nothing.
func tidy(n *yaml.Node) {
	const widest = 60
	width, flat := 0, true
	for _, child := range n.Content {
		tidy(child)
		width += len(child.Value) + len(", ")
		flat = flat && child.Kind == yaml.ScalarNode && child.Style != yaml.LiteralStyle
	}
	switch {
	case n.Kind == yaml.SequenceNode && flat && width <= widest:
		n.Style = yaml.FlowStyle
	case n.Style != yaml.DoubleQuotedStyle:
	case fitsPlain(n.Value):
		n.Style = 0
	case fitsBlock(n.Value):
		n.Style = yaml.LiteralStyle
	}
}

func fitsPlain(text string) bool {
	_, isBool := parseBool(text)
	lower := strings.ToLower(text)
	return plainPattern.MatchString(text) && !isBool && lower != "y" && lower != "n" && lower != "null"
}

// fitsBlock leaves out white space that an editor would trim or a reader would not see.
func fitsBlock(text string) bool {
	body := strings.TrimSuffix(text, "\n")
	return strings.Contains(text, "\n") && body != "" && body == strings.TrimSpace(body) &&
		!strings.Contains(text, " \n") && !strings.Contains(text, "\t\n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) })
}
