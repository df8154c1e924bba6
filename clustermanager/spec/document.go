package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

var (
	errTooDeep = errors.New("nested deeper than the limit of 32 levels")

	// The parser reads YAML 1.2, but refuses a file that says so.
	directivePattern = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\n)*%YAML 1\.)2`)
)

func fileProblem(line int, format string, args ...any) Problems {
	return Problems{keyPath("").problem(line, format, args...)}
}

// parseDocument turns the bytes of a file into the tree of its one document.
func parseDocument(data []byte) (*yaml.Node, Problems) {
	if len(data) > maxFile {
		return nil, fileProblem(0, "larger than the limit of 1 MiB")
	}
	text, err := unixText(data)
	if err != nil {
		return nil, fileProblem(0, "%v", err)
	}
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))

	// JSON is nearly YAML, but for escapes such as \ud83d\ude00.
	if utf8.Valid(text) && json.Valid(text) {
		root, err := jsonTree(text)
		if err != nil {
			return nil, fileProblem(0, "%v", err)
		}
		return root, nil
	}
	if ps := checkCharacters(text); len(ps) > 0 {
		return nil, ps
	}
	return yamlTree(directivePattern.ReplaceAll(text, []byte("${1}1")))
}

func checkCharacters(text []byte) Problems {
	// The parser would take a line or paragraph separator for a new line.
	unsafe := func(r rune) bool {
		return r != '\t' && r != '\n' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) || r == 0xFFFE || r == 0xFFFF
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			return fileProblem(number, "this is not UTF-8 text: save the file as UTF-8")
		}
		if i := bytes.IndexFunc(line, unsafe); i >= 0 {
			r, _ := utf8.DecodeRune(line[i:])
			return fileProblem(number, `control character %U: remove it, or write \u%04x in double quotes`, r, r)
		}
	}
	return nil
}

func yamlTree(text []byte) (*yaml.Node, Problems) {
	// This stops the parser early. Levels are counted exactly when aliases expand.
	limit := loaderlimits.DepthFunc(func(depth int, _ *loaderlimits.DepthContext) error {
		if depth > maxDepth+1 {
			return errTooDeep
		}
		return nil
	})
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(loaderlimits.New(limit)))
	if err != nil {
		return nil, fileProblem(0, "%v", err)
	}
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fileProblem(0, "the file is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxProblems(text, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
			// Templates leave a bare --- at either end.
		case root != nil:
			return nil, fileProblem(document.Line, "a second YAML document starts here, and a cluster file has one")
		default:
			root = document.Content[0]
		}
	}
}

func isPlain(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }

func isNull(n *yaml.Node) bool {
	return isPlain(n) && (n.Value == "" || n.Value == "~" || n.Value == "null" || n.Value == "Null" || n.Value == "NULL")
}

// pairs yields a mapping's keys and values.
func pairs(n *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}
