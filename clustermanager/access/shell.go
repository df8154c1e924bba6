package access

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// Shell logs in to a node, and returns the exit code of the shell or command.
func Shell(ctx context.Context, env *cluster.Env, name, nodeName string, command []string, in io.Reader, out, errOut io.Writer) (int, error) {
	c, err := env.Open(ctx, name, cluster.OpenOptions{})
	if err != nil {
		return 0, err
	}
	defer c.Close()
	if c.State().Node(nodeName) == nil { // a colleague may have added it
		if err := c.ObserveMasters(ctx); err != nil {
			return 0, err
		}
	}
	n, err := cluster.NodeOf(c.State(), nodeName)
	if err != nil {
		return 0, err
	}
	if n.Address == "" {
		return 0, provisioner.Refusef("%s has no server yet", n.Name)
	}
	return c.Host(n).Shell(ctx, commandLine(command), in, out, errOut)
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
func Exec(ctx context.Context, env *cluster.Env, name, selector string, command []string) ([]Result, error) {
	c, err := env.Open(ctx, name, cluster.OpenOptions{})
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if err := c.ObserveMasters(ctx); err != nil {
		return nil, err
	}
	nodes, err := cluster.SelectNodes(c.State(), selector)
	nodes = slices.DeleteFunc(nodes, func(n state.Node) bool { return n.Stopped })
	results := make([]Result, len(nodes))
	var runs errgroup.Group
	runs.SetLimit(100)
	for i, n := range nodes {
		runs.Go(func() error {
			results[i] = execOn(ctx, c, n, commandLine(command))
			return nil
		})
	}
	return results, errors.Join(err, runs.Wait(), ctx.Err())
}

func execOn(ctx context.Context, c *cluster.Cluster, n state.Node, line string) Result {
	if n.Address == "" {
		return Result{Node: n.Name, ExitCode: -1, Error: "it has no server yet"}
	}
	var stderr strings.Builder
	machine := node.Node{Shell: c.Host(n), Output: func(line string) { stderr.WriteString(line + "\n") }}
	// As a job, so that a dropped connection never runs it twice.
	out, err := machine.Run(ctx, node.Script{Text: scripts.Exec, Job: "exec-" + cluster.RandomID(8), Vars: map[string]string{"line": line}})
	result := Result{Node: n.Name, Stdout: string(out), Stderr: stderr.String()}
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		result.ExitCode = exit.Code
	} else if err != nil {
		result.ExitCode, result.Error = -1, err.Error()
	}
	return result
}
