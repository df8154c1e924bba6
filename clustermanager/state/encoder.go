package state

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// encoder gives what Encode gives, for states that follow each other. Most
// updates change one node of many, so it keeps the text of the others.
type encoder struct {
	nodes  []Node
	texts  [][]byte
	buffer []byte
}

// encode's result lasts until the next call.
func (e *encoder) encode(s *State) ([]byte, error) {
	if len(s.Nodes) == 0 {
		return s.Encode()
	}
	rest := *s
	rest.Nodes = nil
	frame, err := rest.Encode()
	if err != nil {
		return nil, err
	}
	// No other key is indented so little, and no string holds a line break.
	const key, indent = "\n  \"nodes\": ", "    "
	before, after, _ := bytes.Cut(frame, []byte(key+"null"))

	texts := make([][]byte, len(s.Nodes))
	e.buffer = append(append(e.buffer[:0], before...), key+"["...)
	for i := range s.Nodes {
		if i < len(e.nodes) && reflect.DeepEqual(&e.nodes[i], &s.Nodes[i]) {
			texts[i] = e.texts[i]
		} else if texts[i], err = json.MarshalIndent(&s.Nodes[i], indent, "  "); err != nil {
			return nil, err
		}
		e.buffer = append(append(append(e.buffer, "\n"+indent...), texts[i]...), ',')
	}
	e.nodes, e.texts = s.Nodes, texts
	e.buffer = append(append(e.buffer[:len(e.buffer)-1], "\n  ]"...), after...)
	return e.buffer, nil
}
