package terraform

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Host is a machine in an output. It has the keys of a host in the cluster file.
type Host struct {
	Name      string `json:"name"`
	Address   string `json:"address"`
	User      string `json:"user"`
	Port      int    `json:"port"`
	Bastion   string `json:"bastion"`
	Endpoint  string `json:"endpoint"`
	BehindNAT bool   `json:"behindNAT"`
}

// Outputs runs terraform output -json in a folder, or OpenTofu's where there is no Terraform.
func Outputs(ctx context.Context, folder string) ([]byte, error) {
	program, err := exec.LookPath("terraform")
	if err != nil {
		if program, err = exec.LookPath("tofu"); err != nil {
			return nil, errors.New("neither terraform nor tofu is on the PATH")
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, program, "output", "-json", "-no-color")
	command.Dir, command.Stderr, command.WaitDelay = folder, &complaint, time.Second
	outputs, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s output: %w: %.500s", program, err, strings.Join(strings.Fields(complaint.String()), " "))
	}
	return outputs, nil
}

// Hosts reads one output of terraform output -json: a list of hosts, or a map
// of them by name. Each is an address or an object. No error repeats a value,
// since outputs may be secret.
func Hosts(outputs []byte, name string) ([]Host, error) {
	// PowerShell's > writes UTF-16.
	outputs, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), outputs)
	var all map[string]struct{ Value json.RawMessage }
	if err != nil || json.Unmarshal(outputs, &all) != nil {
		return nil, errors.New("it is not what terraform output -json prints, without an output's name")
	}
	output, found := all[name]
	if !found {
		return nil, fmt.Errorf("there is no output %q; there are: %q", name, slices.Sorted(maps.Keys(all)))
	}
	var items []json.RawMessage
	var named map[string]json.RawMessage
	if json.Unmarshal(output.Value, &items) != nil && json.Unmarshal(output.Value, &named) != nil {
		return nil, fmt.Errorf("the output %q is neither a list nor a map", name)
	}
	names := slices.Sorted(maps.Keys(named))
	for _, key := range names {
		items = append(items, named[key])
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("the output %q has no host", name)
	}
	hosts := make([]Host, len(items))
	for i, item := range items {
		object := json.NewDecoder(bytes.NewReader(item))
		object.DisallowUnknownFields()
		if json.Unmarshal(item, &hosts[i].Address) != nil && object.Decode(&hosts[i]) != nil {
			return nil, fmt.Errorf("host %d of the output %q is neither an address nor an object of name, address, user, port (a number), bastion, endpoint and behindNAT", i+1, name)
		}
		if named != nil {
			hosts[i].Name = cmp.Or(hosts[i].Name, names[i])
		}
	}
	return hosts, nil
}
