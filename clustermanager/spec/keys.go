package spec

import (
	"reflect"
	"strings"
)

// field is a key of one Go type.
type field struct {
	name     string
	typ      reflect.Type
	index    []int
	required bool
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields = append(fields, field{name: name, typ: f.Type, index: f.Index, required: options == ""})
		}
	}
	return fields
}

// fileKey is a key at its place in the file, such as address under pools[].hosts[].
type fileKey struct {
	parent string
	field
}

func (k fileKey) path() string { return joinKey(k.parent, k.name) }

func joinKey(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }

// fileKeys lists every key of the file, each before those beneath it.
func fileKeys() []fileKey { return keysUnder("", reflect.TypeFor[Cluster]()) }

func keysUnder(parent string, t reflect.Type) []fileKey {
	switch {
	case t.Kind() == reflect.Pointer:
		return keysUnder(parent, t.Elem())
	case t.Kind() == reflect.Slice:
		return keysUnder(parent+"[]", t.Elem())
	case t.Kind() != reflect.Struct || t == reflect.TypeFor[Content]() || t == reflect.TypeFor[Secret]():
		return nil
	}
	var keys []fileKey
	for _, f := range fieldsOf(t) {
		k := fileKey{parent, f}
		keys = append(append(keys, k), keysUnder(k.path(), f.typ)...)
	}
	return keys
}
