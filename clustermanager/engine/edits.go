package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// editable returns the values of a spec that commands can change, by the words
// that lead a reader to them in the file. One that is absent reads as "".
func editable(c spec.Cluster) map[string]string {
	values := map[string]string{}
	if version := strings.TrimPrefix(c.Kubernetes.Version, "v"); version != "" {
		values["kubernetes"] = "version: " + version
	}
	if c.Etcd.Members != 0 {
		values["etcd"] = "members: " + strconv.Itoa(c.Etcd.Members)
	}
	for _, pool := range c.Pools {
		if pool.Provider() != "" && pool.Autoscale == nil {
			values["pool "+pool.Name] = "count: " + strconv.Itoa(pool.Count)
		}
		for _, host := range pool.Hosts {
			values["pool "+pool.Name+", host "+host.Name] = "name: " + host.Name
		}
	}
	for _, d := range c.DefaultAddons() {
		if section, key, _ := strings.Cut(d.Key, "."); *d.Switch != "" {
			values[section] = key + ": " + string(*d.Switch)
		}
	}
	for _, a := range c.Addons {
		entry, _ := json.Marshal(a)
		values["addon "+a.Name] = "- " + string(entry)
	}
	return values
}

// editsAfter returns what commands have changed since the last file, once this request is in.
func editsAfter(now *state.State, next spec.Cluster, r Request) []state.Edit {
	if r.File != nil {
		return nil
	}
	edits := slices.Clone(now.Edits)
	was, is := editable(now.Spec), editable(next)
	keys := maps.Clone(was)
	maps.Copy(keys, is)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if was[key] != is[key] {
			edits = append(edits, state.Edit{Key: key, Was: was[key], Command: string(r.Command)})
		}
	}
	return edits
}

// checkEdits refuses a file that still has a value from before a command changed it.
func checkEdits(now *state.State, file spec.Cluster) error {
	is, inFile := editable(now.Spec), editable(file)
	var shown, lines []string
	for _, edit := range slices.Backward(now.Edits) {
		// A file without a version leaves the cluster's as it is.
		undone := inFile[edit.Key] == edit.Was && edit.Was != is[edit.Key] && (edit.Key != "kubernetes" || edit.Was != "")
		if !undone || slices.Contains(shown, edit.Key) {
			continue
		}
		shown = append(shown, edit.Key)
		lines = append(lines, fmt.Sprintf("  %s (changed by hk cluster %s)", edit.Key, edit.Command))
		if edit.Was != "" {
			lines = append(lines, "  -   "+edit.Was)
		}
		if is[edit.Key] != "" {
			lines = append(lines, "  +   "+is[edit.Key])
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return provisioner.Refusef("the file would undo what a command changed since it was last applied. Make this edit in it, or pass --overwrite:\n%s", strings.Join(lines, "\n"))
}
