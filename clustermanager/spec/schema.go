package spec

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/invopop/jsonschema"
)

// Schema is the JSON Schema of the cluster file, for editors. It knows keys,
// types and choices; Validate knows the rest.
func Schema() ([]byte, error) {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, Mapper: specialSchema}
	root := reflector.Reflect(Cluster{})
	root.Title = "hk cluster file"
	annotate(root, "", keyDocs())
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("write the schema: %w", err)
	}
	return append(data, '\n'), nil
}

// specialSchema is for the types that the file spells differently from Go.
func specialSchema(t reflect.Type) *jsonschema.Schema {
	references := []*jsonschema.Schema{
		referenceSchema("fromEnv", "The name of an environment variable."),
		referenceSchema("fromFile", "A path, relative to the cluster file or under ~."),
	}
	switch t {
	case reflect.TypeFor[Secret]():
		return &jsonschema.Schema{AnyOf: references}
	case reflect.TypeFor[Content]():
		return &jsonschema.Schema{AnyOf: append(references, anyScalar())}
	case reflect.TypeFor[Fields]():
		return &jsonschema.Schema{Type: "object"}
	case reflect.TypeFor[map[string]string]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: anyScalar()}
	case reflect.TypeFor[string]():
		return anyScalar()
	}
	return nil
}

// anyScalar is text as the loader sees it: an editor reads 1.30 as a number.
func anyScalar() *jsonschema.Schema {
	return &jsonschema.Schema{Extras: map[string]any{"type": []string{"string", "number", "boolean"}}}
}

func referenceSchema(key, description string) *jsonschema.Schema {
	s := &jsonschema.Schema{
		Type: "object", Properties: jsonschema.NewProperties(),
		Required: []string{key}, AdditionalProperties: jsonschema.FalseSchema,
	}
	s.Properties.Set(key, &jsonschema.Schema{Type: "string", Description: description})
	return s
}

func annotate(s *jsonschema.Schema, path string, docs keyDocTable) {
	if s.Items != nil {
		annotate(s.Items, path+"[]", docs)
	}
	if s.Properties == nil {
		return
	}
	for name, property := range s.Properties.FromOldest() {
		path := joinKey(path, name)
		doc := docs.find(path)
		property.Description = doc.meaning
		if doc.fallback != "" {
			property.Description += " Default: " + doc.fallback + "."
		}
		chosen := property
		if property.Items != nil {
			chosen = property.Items
		}
		for _, choice := range doc.choices {
			chosen.Type, chosen.Extras, chosen.Enum = "string", nil, append(chosen.Enum, choice)
		}
		annotate(property, path, docs)
	}
}
