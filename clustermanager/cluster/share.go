package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

type answer struct {
	out []byte
	err error
}

// onMasters calls do for every master that has answered, all at once.
func (c *Cluster) onMasters(do func(node.Node) ([]byte, error)) map[string]answer {
	masters := c.State().Where(func(n state.Node) bool {
		return n.IsMaster() && n.Stage != state.Planned && n.Stage != state.Retired && c.Facts(n.Name) != nil
	})
	answers := make([]answer, len(masters))
	var calls sync.WaitGroup
	for i, n := range masters {
		calls.Go(func() { answers[i].out, answers[i].err = do(c.Machine(n)) })
	}
	calls.Wait()
	byName := map[string]answer{}
	for i, n := range masters {
		byName[n.Name] = answers[i]
	}
	return byName
}

// ShareState raises the serial, and gives each master that answers a copy.
func (c *Cluster) ShareState(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	if err := c.Live.Update(func(s *state.State) { s.Serial++ }); err != nil {
		return err
	}
	s := c.State()
	data, err := s.Encode()
	if err != nil {
		return err
	}
	var failures []error
	answers := c.onMasters(func(machine node.Node) ([]byte, error) {
		staged, err := machine.Shell.Stage(ctx, bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return machine.Run(ctx, node.Script{Text: scripts.ShareState, Vars: map[string]string{"staged": staged, "serial": strconv.Itoa(s.Serial)}})
	})
	for name, answer := range answers {
		if answer.err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, answer.err))
		}
	}
	if len(answers)-len(failures) < topology.Quorum(len(answers)) {
		return fmt.Errorf("give the masters the state: %w", errors.Join(append(failures, ErrNoMajority)...))
	}
	return nil
}

// StateShared reports whether every master that answered has this very state.
func (c *Cluster) StateShared() bool {
	data, err := c.State().Encode()
	digest := node.Sum(data)
	return err == nil && len(c.State().Where(func(n state.Node) bool {
		facts := c.Facts(n.Name)
		return n.IsMaster() && facts != nil && facts.StateDigest != digest
	})) == 0
}
