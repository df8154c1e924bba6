package clustermanager

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// selectNodes returns the nodes that a Kubernetes label selector picks, by
// their labels and by name, role, pool and location.
func selectNodes(s *state.State, selector string) ([]state.Node, error) {
	requirements, err := labels.ParseToRequirements(selector)
	if err != nil {
		return nil, refusef("the selector %q: %w", selector, err)
	}
	nodes := s.Where(func(n state.Node) bool {
		set := labels.Set{}
		maps.Copy(set, s.Spec.SettingsFor(n.Pool, n.ActualRoles()).Labels)
		set["name"], set["pool"] = n.Name, n.Pool
		if n.Location != "" {
			set["location"] = n.Location
		}
		return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return !meets(r, set, n.RoleNames()) })
	})
	if len(nodes) == 0 {
		return nil, refusef("no node of %s matches %q", s.Spec.Name, selector)
	}
	return nodes, nil
}

// meets lets a node have several roles: one must be among those wanted, and none among those excluded.
func meets(r labels.Requirement, set labels.Set, roles []string) bool {
	matches := func(role string) bool { set["role"] = role; return r.Matches(set) }
	if r.Operator() == selection.NotIn || r.Operator() == selection.NotEquals {
		return !slices.ContainsFunc(roles, func(role string) bool { return !matches(role) })
	}
	return slices.ContainsFunc(roles, matches)
}

// Shell logs in to a node, and returns the exit code of the shell or command.
func (m *Manager) Shell(ctx context.Context, name, nodeName string, command []string, in io.Reader, out, errOut io.Writer) (int, error) {
	c, err := m.open(ctx, name, access{})
	if err != nil {
		return 0, err
	}
	defer c.close()
	if c.state().Node(nodeName) == nil { // a colleague may have added it
		if err := c.observeMasters(ctx); err != nil {
			return 0, err
		}
	}
	n, err := nodeOf(c.state(), nodeName)
	if err != nil {
		return 0, err
	}
	if n.Address == "" {
		return 0, refusef("%s has no server yet", n.Name)
	}
	return c.host(n).Shell(ctx, commandLine(command), in, out, errOut)
}

// commandLine returns one word as it is, for the shell to read, and several as exactly those words.
func commandLine(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// Result is what a command did on one node.
type Result struct {
	Node string `json:"node"`
	// ExitCode is -1 if it is not known, and Error then says why.
	ExitCode int    `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	Error    string `json:"error,omitempty"`
}

// Exec runs a command as root on the nodes that a selector picks, all at once.
func (m *Manager) Exec(ctx context.Context, name, selector string, command []string) ([]Result, error) {
	c, err := m.open(ctx, name, access{})
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := c.observeMasters(ctx); err != nil {
		return nil, err
	}
	nodes, err := selectNodes(c.state(), selector)
	results := make([]Result, len(nodes))
	var runs errgroup.Group
	runs.SetLimit(100)
	for i, n := range nodes {
		runs.Go(func() error {
			results[i] = c.exec(ctx, n, commandLine(command))
			return nil
		})
	}
	return results, errors.Join(err, runs.Wait(), ctx.Err())
}

func (c *cluster) exec(ctx context.Context, n state.Node, line string) Result {
	if n.Address == "" {
		return Result{Node: n.Name, ExitCode: -1, Error: "it has no server yet"}
	}
	var stderr strings.Builder
	machine := node.Node{Shell: c.host(n), Output: func(line string) { stderr.WriteString(line + "\n") }}
	// As a job, so that a dropped connection never runs it twice.
	out, err := machine.Run(ctx, node.Script{Text: scripts.Exec, Job: "exec-" + randomID(8), Vars: map[string]string{"line": line}})
	result := Result{Node: n.Name, Stdout: string(out), Stderr: stderr.String()}
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		result.ExitCode = exit.Code
	} else if err != nil {
		result.ExitCode, result.Error = -1, err.Error()
	}
	return result
}
