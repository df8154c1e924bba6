package spec

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
)

const (
	maxFile  = 1 << 20
	maxDepth = 32
	// maxShown keeps the wrong file, given by mistake, from flooding the terminal.
	maxShown = 200
)

// Load reads, parses and validates a cluster file; "-" is stdin. Its error is
// always Problems. Relative paths in the file become absolute against the
// file's folder, and those under ~ stay as they are.
func Load(path string, stdin io.Reader) (Cluster, error) { return loadFile(path, stdin, false) }

// LoadOffline is Load without running Terraform, whose backend may need credentials.
// A pool that has its hosts from a Terraform folder keeps that key, and has none.
func LoadOffline(path string, stdin io.Reader) (Cluster, error) { return loadFile(path, stdin, true) }

func loadFile(path string, stdin io.Reader, offline bool) (Cluster, error) {
	name, folder := path, filepath.Dir(path)
	if path == "-" {
		name = "stdin"
	}
	if path == "/dev/stdin" || folder == "/dev/fd" {
		folder = "."
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return Cluster{}, Problems{{File: name, Message: fmt.Sprintf("find its folder: %v", err)}}
	}
	var data []byte
	if path == "-" {
		data, err = io.ReadAll(io.LimitReader(stdin, maxFile+1))
	} else {
		data, err = readUpTo(path, maxFile+1)
	}
	if err != nil {
		return Cluster{}, Problems{{File: name, Message: err.Error()}}
	}
	c, ps := parse(data, folder, offline)
	if len(ps) > 0 {
		return Cluster{}, ps.inFile(name)
	}
	return c, nil
}

func parse(data []byte, folder string, offline bool) (Cluster, Problems) {
	document, ps := parseDocument(data)
	if len(ps) > 0 {
		return Cluster{}, ps
	}
	root, ps := expand(document, maxFile-len(data))
	if root == nil {
		return Cluster{}, ps
	}
	var c Cluster
	d := newDecoder(folder)
	d.lines[""] = root.Line
	d.value("", root, reflect.ValueOf(&c).Elem())
	if c.APIVersion != APIVersion && c.APIVersion != "" || c.Kind != Kind && c.Kind != "" {
		// This is some other document, and its keys are not mistakes.
		return Cluster{}, Problems{d.foreign(c)}
	}
	if key := c.SSH.PrivateKey; validKeyPath(key) == nil {
		c.SSH.PrivateKey = d.absolute(key)
	}
	d.terraformHosts(&c, offline)
	ps = append(ps, d.problems...)
	if d.full() {
		return Cluster{}, ps
	}
	problems := c.problems()
	for _, p := range slices.Concat(c.typeProblems(), d.zeroCounts(c)) {
		if !slices.ContainsFunc(problems, func(earlier Problem) bool { return earlier.Path == p.Path }) {
			problems = append(problems, p)
		}
	}
	for _, p := range problems {
		if !d.explains(keyPath(p.Path)) {
			p.Line = d.line(keyPath(p.Path))
			ps = append(ps, p)
		}
	}
	return c, ps
}

func (d *decoder) foreign(c Cluster) Problem {
	at, got, want := keyPath("apiVersion"), c.APIVersion, APIVersion
	if got == "" || got == want {
		at, got, want = "kind", c.Kind, Kind
	}
	return at.problem(d.line(at), "must be %s, not %s", want, quote(got))
}

// explains reports whether a problem at this path only follows from a value
// that could not be read, which has been reported.
func (d *decoder) explains(at keyPath) bool {
	for p := range at.upwards {
		if d.unread[p] {
			return true
		}
	}
	return d.incomplete[at]
}

// line is that of the key, or of the nearest one above it that the file has.
func (d *decoder) line(at keyPath) int {
	for p := range at.upwards {
		if line, ok := d.lines[p]; ok {
			return line
		}
	}
	return 0
}

func (d *decoder) absolute(name string) string {
	if name == "" || inHome(name) || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.folder, name)
}

func (ps Problems) inFile(name string) Problems {
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if len(ps) > maxShown {
		ps = append(ps[:maxShown:maxShown], Problem{Message: fmt.Sprintf("there are more problems than these %d", maxShown)})
	}
	for i := range ps {
		ps[i].File = name
	}
	return ps
}
