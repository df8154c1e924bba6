package spec

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

var wholePattern = regexp.MustCompile(`^-?(0|[1-9]\d*)$`)

// decoder fills Go values from an expanded tree. The Go type says how a scalar
// is read, so 1.30 and yes stay text. No message repeats a value that is in
// the wrong place, since it may be a secret.
type decoder struct {
	folder   string
	keys     []fileKey
	problems Problems
	lines    map[keyPath]int
	// unread has the values that were refused, and incomplete what is above them.
	unread, incomplete map[keyPath]bool
	// fieldsOf spares a file of many hosts the same reflection for each.
	fieldsOf map[reflect.Type][]field
}

func newDecoder(folder string) *decoder {
	return &decoder{
		folder: folder, keys: fileKeys(), lines: map[keyPath]int{},
		unread: map[keyPath]bool{}, incomplete: map[keyPath]bool{}, fieldsOf: map[reflect.Type][]field{},
	}
}

func (d *decoder) full() bool { return len(d.problems) > maxShown }

func (d *decoder) refuse(at keyPath, n *yaml.Node, format string, args ...any) {
	d.refuseLine(at, n.Line, format, args...)
}

func (d *decoder) refuseLine(at keyPath, line int, format string, args ...any) {
	d.problems = append(d.problems, at.problem(line, format, args...))
	d.skip(at)
}

// skip silences the problems that follow from a value that was not read.
func (d *decoder) skip(at keyPath) {
	d.unread[at] = true
	for p := range at.upwards {
		d.incomplete[p] = true
	}
}

func (d *decoder) value(at keyPath, n *yaml.Node, v reflect.Value) {
	if d.full() {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *Content:
		d.content(at, n, target)
		return
	case *Secret:
		d.secret(at, n, target)
		return
	case *Folder:
		d.scalar(at, n, v)
		*target = Folder(d.absolute(string(*target)))
		return
	case *Switch:
		var err error
		if *target, err = ParseSwitch(n.Value); err != nil || n.Kind != yaml.ScalarNode {
			d.refuse(at, n, "expected on or off")
		}
		return
	case *Fields:
		d.fields(at, n, target)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(at, n, v.Elem())
	case reflect.Struct:
		d.object(at, n, v)
	case reflect.Slice:
		d.list(at, n, v)
	case reflect.Map:
		d.texts(at, n, v)
	default:
		d.scalar(at, n, v)
	}
}

func (d *decoder) isMapping(at keyPath, n *yaml.Node) bool {
	if n.Kind != yaml.MappingNode && !isNull(n) {
		d.refuse(at, n, "expected keys and values (key: value), not %s", describe(n))
	}
	return n.Kind == yaml.MappingNode
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	return "a single value"
}

func (d *decoder) object(at keyPath, n *yaml.Node, v reflect.Value) {
	if !d.isMapping(at, n) {
		return
	}
	if d.fieldsOf[v.Type()] == nil {
		d.fieldsOf[v.Type()] = fieldsOf(v.Type())
	}
	fields, hasContent := d.fieldsOf[v.Type()], false
	for key, value := range pairs(n) {
		if d.full() {
			return
		}
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == key.Value })
		if i < 0 {
			d.unknown(at, key, fields)
			continue
		}
		f := fields[i]
		d.lines[at.key(f.name)] = key.Line
		// A key without a value is left out, but a bare "hetzner:" names a provider.
		if isNull(value) && (value.Value != "" || f.typ.Kind() != reflect.Pointer || f.typ.Elem().Kind() != reflect.Struct) {
			continue
		}
		hasContent = hasContent || f.name == "content"
		d.value(at.key(f.name), value, v.FieldByIndex(f.index))
	}
	// Validate cannot tell an empty file from content that was forgotten.
	if content := at.key("content"); v.Type() == reflect.TypeFor[File]() && !hasContent && !d.unread[content] {
		d.refuse(content, n, `is required: write "" for an empty file`)
	}
}

func (d *decoder) list(at keyPath, n *yaml.Node, v reflect.Value) {
	if n.Kind != yaml.SequenceNode {
		d.refuse(at, n, "expected a list ([a, b], or lines that start with -), not %s", describe(n))
		return
	}
	if len(n.Content) == 0 {
		return
	}
	// Said before the items are read, whose problems would bury it.
	if v.Type() == reflect.TypeFor[[]Host]() && len(n.Content) > maxNodes {
		d.refuse(at, n, "%v", errTooManyNodes)
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		if d.full() {
			return
		}
		at := at.index(i)
		d.lines[at] = item.Line
		if isNull(item) {
			d.refuse(at, item, "this item of the list is empty")
		} else {
			d.value(at, item, v.Index(i))
		}
	}
}

// texts reads labels, sysctls and flags.
func (d *decoder) texts(at keyPath, n *yaml.Node, v reflect.Value) {
	if !d.isMapping(at, n) || len(n.Content) == 0 {
		return
	}
	texts := make(map[string]string, len(n.Content)/2)
	for key, value := range pairs(n) {
		at := at.key(key.Value)
		d.lines[at] = key.Line
		if isNull(value) && value.Value != "" {
			d.refuse(at, value, `%s is ambiguous: put it in quotes, or write "" for an empty value`, value.Value)
		}
		var text string
		d.value(at, value, reflect.ValueOf(&text).Elem())
		texts[key.Value] = text
	}
	v.Set(reflect.ValueOf(texts))
}

func (d *decoder) scalar(at keyPath, n *yaml.Node, v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		value, ok := parseBool(n.Value)
		if !ok {
			d.refuse(at, n, "expected true or false")
		}
		v.SetBool(value)
	case reflect.Int:
		value, err := strconv.ParseInt(n.Value, 10, 32)
		if err != nil || !wholePattern.MatchString(n.Value) {
			d.refuse(at, n, "expected a whole number of up to nine digits, without leading zeros")
			return
		}
		v.SetInt(value)
	default:
		if n.Kind != yaml.ScalarNode {
			d.refuse(at, n, `expected text, not %s (text that holds ": " or starts with [ or { needs quotes)`, describe(n))
		}
		v.SetString(n.Value)
	}
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}
