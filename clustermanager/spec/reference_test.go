package spec

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const referencePage = "../../docs/cluster-file.md"

var update = flag.Bool("update", false, "write the tables of "+referencePage+" again")

// documented leaves out the settings in a pool, which are described under nodes.
func documented() []fileKey {
	settings := fieldsOf(reflect.TypeFor[Settings]())
	return slices.DeleteFunc(fileKeys(), func(k fileKey) bool {
		return slices.ContainsFunc(settings, func(f field) bool { return strings.HasPrefix(k.path(), "pools[]."+f.name) })
	})
}

func TestEveryKeyIsDescribed(t *testing.T) {
	docs := keyDocs()
	for _, k := range documented() {
		if docs[k.path()].meaning == "" {
			t.Errorf("keyDocs lacks %s", k.path())
		}
		delete(docs, k.path())
	}
	for path := range docs {
		t.Errorf("keyDocs has %s, which is no key", path)
	}
}

func TestEveryReferenceIsRead(t *testing.T) {
	var c Cluster
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch {
		case v.Type() == reflect.TypeFor[Secret]():
			v.Set(reflect.ValueOf(Secret{FromEnv: "A"}))
		case v.Kind() == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				fill(v.Field(i))
			}
		}
	}
	fill(reflect.ValueOf(&c).Elem())

	var got, want []string
	for _, u := range c.uses() {
		got = append(got, strings.ReplaceAll(string(u.at), "[0]", "[]"))
	}
	for _, k := range fileKeys() {
		if name := typeName(k.typ); name == "content" || name == "secret" {
			want = append(want, k.path())
		}
	}
	equal(t, got, want)
}

func typeName(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[Content]():
		return "content"
	case t == reflect.TypeFor[Secret]():
		return "secret"
	case t == reflect.TypeFor[Fields]():
		return "fields"
	case t.Kind() == reflect.Pointer:
		return typeName(t.Elem())
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return "list"
	case t.Kind() == reflect.Slice:
		return "list of " + typeName(t.Elem())
	}
	return map[reflect.Kind]string{
		reflect.Struct: "mapping", reflect.Map: "map of text", reflect.String: "text", reflect.Int: "number", reflect.Bool: "boolean",
	}[t.Kind()]
}

func table(keys []fileKey) string {
	docs := keyDocs()
	text := "| Key | Type | Default | Meaning |\n|---|---|---|---|\n"
	for _, k := range keys {
		doc, kind := docs[k.path()], typeName(k.typ)
		if len(doc.choices) > 0 {
			kind = strings.Replace(kind, "text", "`"+strings.Join(doc.choices, "`, `")+"`", 1)
		}
		if k.required {
			doc.fallback = "required"
		}
		text += fmt.Sprintf("| `%s` | %s | %s | %s |\n", k.path(), kind, doc.fallback, doc.meaning)
	}
	return text
}

// A table of the page sits under a marker that names its top-level keys.
func TestReferencePage(t *testing.T) {
	page := string(must(os.ReadFile(referencePage)))
	left := documented()
	section := regexp.MustCompile(`<!-- keys: (.*) -->\n(\|.*\n)*`)
	want := section.ReplaceAllStringFunc(page, func(old string) string {
		tops := section.FindStringSubmatch(old)[1]
		var keys []fileKey
		left = slices.DeleteFunc(left, func(k fileKey) bool {
			top := strings.FieldsFunc(k.path(), func(r rune) bool { return r == '.' || r == '[' })[0]
			here := slices.Contains(strings.Fields(tops), top)
			if here {
				keys = append(keys, k)
			}
			return here
		})
		return "<!-- keys: " + tops + " -->\n" + table(keys)
	})
	for _, k := range left {
		t.Errorf("no table of the page has %s", k.path())
	}
	if *update {
		if err := os.WriteFile(referencePage, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if page != want {
		t.Error("the page is out of date: go test ./clustermanager/spec -run Reference -update")
	}

	_, sample, _ := strings.Cut(page, "```yaml\n")
	sample, _, _ = strings.Cut(sample, "```")
	mustLoad(t, sample)
}

func TestSchemaHasEveryKey(t *testing.T) {
	type schema struct {
		Description          string
		Enum, Required       []string
		Items                *schema
		Properties           map[string]*schema
		AdditionalProperties json.RawMessage
	}
	var root schema
	if err := json.Unmarshal(must(Schema()), &root); err != nil {
		t.Fatal(err)
	}
	found := map[string]*schema{"": &root}
	for _, k := range fileKeys() {
		parent := found[k.parent]
		s := parent.Properties[k.name]
		if s == nil || s.Description == "" {
			t.Fatalf("%s is missing or not described", k.path())
		}
		equal(t, string(parent.AdditionalProperties), "false")
		equal(t, slices.Contains(parent.Required, k.name), k.required)
		found[k.path()], found[k.path()+"[]"] = s, s.Items
	}
	equal(t, found["pools[].hooks[].roles[]"].Enum, []string{"master", "etcd", "worker", "bastion"})
	equal(t, found["firewall.rules[].protocol"].Enum, []string{"tcp", "udp"})
}
