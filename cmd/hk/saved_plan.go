package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

// savePlan writes what plan -o json prints, if there is a path. It replaces only an earlier plan or an empty file.
func savePlan(path string, preview engine.Preview) error {
	switch {
	case path == "" || path == "-":
		return notStdout("save", path)
	case preview.New:
		return provisioner.Refusef("a saved plan is for apply, and %s does not exist yet: make it with hk cluster create -f", preview.Cluster)
	}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if _, err := loadPlan(path); err != nil {
			return provisioner.Refusef("%s exists, and is not a saved plan: move it away, or choose another name", path)
		}
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return provisioner.Refuse(err)
	}
	var text bytes.Buffer
	if err := ui.JSON(&text, preview); err != nil {
		return err
	}
	return atomicfile.Write(path, text.Bytes(), 0o644)
}

func loadPlan(path string) (*engine.Preview, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, provisioner.Refusef("read the saved plan: %w", err)
	}
	var preview engine.Preview
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		err = json.Unmarshal(data, &preview)
	}
	if err != nil || preview.Digest == "" || slices.Contains(preview.Steps, nil) {
		return nil, provisioner.Refusef("%s is not a whole plan from hk cluster plan --save: make a new one with that", path)
	}
	return &preview, nil
}
