package spec

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Fields is part of a Kubernetes component's own configuration. Its shape
// depends on the Kubernetes version, so hk checks it and passes it through as it is.
type Fields map[string]json.RawMessage

// Merge lays over on top of f. Objects are merged key by key; anything else,
// lists too, is replaced. The result shares nothing with either.
func (f Fields) Merge(over Fields) Fields {
	if len(f)+len(over) == 0 {
		return nil
	}
	merged := make(Fields, len(f)+len(over))
	for key, value := range f {
		merged[key] = slices.Clone(value)
	}
	for key, value := range over {
		merged[key] = mergeValue(f[key], value)
	}
	return merged
}

func mergeValue(under, over json.RawMessage) json.RawMessage {
	var a, b Fields
	if json.Unmarshal(under, &a) == nil && json.Unmarshal(over, &b) == nil && len(a) > 0 && b != nil {
		if merged, err := json.Marshal(a.Merge(b)); err == nil {
			return merged
		}
	}
	return slices.Clone(over)
}

// UnmarshalJSON keeps values compact and their keys sorted, so that equal
// settings are equal bytes however their document was laid out.
func (f *Fields) UnmarshalJSON(data []byte) error {
	var values map[string]any
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(&values); err != nil {
		return err
	}
	*f = nil
	if values != nil {
		*f = make(Fields, len(values))
	}
	for key, value := range values {
		raw, err := json.Marshal(value)
		if err != nil {
			return err
		}
		(*f)[key] = raw
	}
	return nil
}
