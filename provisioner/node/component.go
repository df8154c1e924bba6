package node

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/hk/hk/provisioner/release"
)

// Component is what one part of the cluster wants on a node. It is only data:
// Compare finds the difference, and Apply makes it good.
type Component struct {
	// Name is also that of its record on the node.
	Name string
	// Packages and Downloads are installed for all components together, first.
	Packages  []string
	Downloads []release.File
	// Tools are downloaded too, and used from their own folder.
	Tools []release.File
	Files []File
	// Units are kept enabled and running. Idle ones only enabled.
	Units []string
	Idle  bool
	// Outputs are files that Activate generates. An edit to one is drift.
	Outputs []string
	// Activate is the script that puts the files into effect, with its Vars.
	Activate string
	Vars     map[string]string
	// Once says that only a new fingerprint is a change, not a repaired file.
	Once bool
	// Restarts names what a change interrupts, if anything.
	Restarts string
	// Faults are what the facts show to be wrong, beyond files and units.
	Faults []string
}

// File is a file that hk owns.
type File struct {
	Path    string
	Content []byte
	// Mode is 0644 when zero.
	Mode fs.FileMode
	// Secret keeps the content out of plans.
	Secret bool
	// Link makes it a symbolic link to that path.
	Link string
}

func (f File) fact() FileFact {
	if f.Link != "" {
		return FileFact{Link: f.Link}
	}
	return FileFact{Sum: Sum(f.Content), Mode: f.mode()}
}

func (f File) mode() fs.FileMode {
	if f.Mode == 0 {
		return 0o644
	}
	return f.Mode
}

// Sum returns the SHA-256 of data, as nodes print it.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// files returns Files, and the links that put Downloads to use.
func (c Component) files() []File {
	files := slices.Clone(c.Files)
	for _, download := range c.Downloads {
		for _, program := range download.Programs {
			files = append(files, File{Path: program.Path, Link: path.Join(download.Folder(), path.Base(program.Path))})
		}
	}
	return files
}

// empty components want nothing that needs a record.
func (c Component) empty() bool { return len(c.Files) == 0 && len(c.Units) == 0 }

// Fingerprint is what a node records of the component, once it has applied it.
func (c Component) Fingerprint() string {
	if c.empty() {
		return ""
	}
	var text []byte
	for _, file := range c.files() {
		fact := file.fact()
		text = fmt.Appendf(text, "%q %o %s %s\n", file.Path, fact.Mode, fact.Sum, fact.Link)
	}
	return Sum(fmt.Appendln(text, c.Units))
}

// Difference is how a node departs from a component.
type Difference struct {
	Write  []File
	Remove []string
	// Faults are sentences on what is wrong, other than files.
	Faults []string
	// Changed says that what runs may not have read the wanted files.
	Changed bool
	// First says that the component was never on the node.
	First bool
}

// None reports whether there is nothing to do.
func (d Difference) None() bool {
	return !d.Changed && len(d.Write)+len(d.Remove)+len(d.Faults) == 0
}

// Compare returns what it would take for the node to be as c wants.
func (c Component) Compare(f *Facts) Difference {
	record, files := f.Applied[c.Name], c.files()
	if record == nil {
		return Difference{Write: files, Changed: !c.empty(), First: true}
	}
	d := Difference{Faults: slices.Clone(c.Faults), Changed: c.empty() || record.Fingerprint != c.Fingerprint()}
	for _, file := range files {
		if f.Files[file.Path] != file.fact() {
			d.Write = append(d.Write, file)
			d.Changed = d.Changed || !c.Once
		}
	}
	for _, old := range record.Files {
		if !slices.ContainsFunc(files, func(file File) bool { return file.Path == old }) {
			d.Remove = append(d.Remove, old)
		}
	}
	for _, output := range slices.Sorted(maps.Keys(record.Outputs)) {
		if f.Files[output].Sum != record.Outputs[output] {
			d.Faults = append(d.Faults, output+" was edited or removed")
			d.Changed = true
		}
	}
	for _, name := range c.Units {
		switch unit := f.Units[name]; {
		case !unit.Active && !c.Idle:
			d.Faults = append(d.Faults, name+" is not running")
		case !unit.Enabled:
			d.Faults = append(d.Faults, name+" is not enabled")
		}
	}
	return d
}
