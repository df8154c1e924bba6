package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
)

var deleteCommand = state.Define("delete", state.Traits{Final: true})

// Deletion is the end of a cluster, ready to run. The caller must Close it.
type Deletion struct {
	*cluster.Cluster
	steps    graph.Graph
	actions  map[*graph.Step]func(context.Context, func(string)) error
	warnings []string
}

// Delete plans the removal of all that is the cluster's, by its id and never
// by name. It needs no working node. With force, it also gives up hosts that do
// not answer, and a cloud that holds nothing of the cluster, and does without a state.
func Delete(ctx context.Context, env *cluster.Env, name string, force bool) (*Deletion, error) {
	c, err := env.Begin(name, deleteCommand)
	if err != nil {
		return nil, err
	}
	d := &Deletion{Cluster: c, actions: map[*graph.Step]func(context.Context, func(string)) error{}}
	if err = d.load(ctx, name, force); err == nil {
		err = d.makePlan(ctx, force)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return d, nil
}

func (d *Deletion) load(ctx context.Context, name string, force bool) error {
	// Servers must be deletable by someone who has lost the SSH key, or the state and every master.
	if err := d.Load(ctx, name, nil); err != nil && (d.Live == nil || d.State().Format == 0) {
		if err := d.goByLabels(err, force); err != nil {
			return err
		}
	}
	clouds := func() error {
		err := d.ObserveClouds(ctx, false)
		if _, empty := errors.AsType[cluster.WrongProject](err); empty && force {
			return nil
		} else if empty {
			return fmt.Errorf("%w. If you removed them yourself, --force forgets the cluster", err)
		}
		return err
	}
	if d.Dialer == nil {
		d.Seen.Facts, d.Seen.Silent = map[string]*node.Facts{}, map[string]error{}
		d.warnings = append(d.warnings, "no SSH key was found, so the masters were not asked whether someone else is changing or protecting the cluster")
		return clouds()
	}
	return d.ObserveSome(ctx, clouds, func(n state.Node) bool { return n.IsMaster() || n.Host != nil })
}

// goByLabels makes a state of what the clouds' labels show, after none could be loaded.
func (d *Deletion) goByLabels(cause error, force bool) error {
	switch {
	case !errors.Is(cause, cluster.ErrNoCopy) || d.State().ID == "":
		return cause
	case !force:
		return fmt.Errorf("%w\nWith --force, hk deletes all that has the cluster's label in the cloud, without knowing whether the cluster has deletionProtection", cause)
	}
	d.warnings = append(d.warnings, "there is no state, so hosts of your own, and servers in a cloud that hk has no credentials for, stay as they are")
	return d.Live.Update(func(s *state.State) { s.Format, s.Phase = state.Format, state.Established })
}

// checkEmptyClouds gives up those that hold nothing of the cluster, unless one of their servers shows that it is there.
func (d *Deletion) checkEmptyClouds(ctx context.Context) error {
	for _, provider := range d.State().Providers {
		if _, found := d.Seen.Clouds[provider]; found {
			continue
		}
		there := func(n state.Node) bool { return n.Provider == provider && n.Server != nil }
		if d.Dialer != nil {
			d.ObserveNodes(ctx, there)
		}
		if alive := d.State().Where(func(n state.Node) bool { return there(n) && d.Facts(n.Name) != nil }); len(alive) > 0 {
			return provisioner.Refusef("%s still answers, and this %s project does not have its server: use the credentials of the cluster's project", alive[0].Name, provider)
		}
		d.warnings = append(d.warnings, "this "+provider+" project holds nothing of the cluster, so nothing is deleted there. If another one does, that stays billed")
	}
	return nil
}

func (d *Deletion) makePlan(ctx context.Context, force bool) error {
	s := d.State()
	if s.Spec.DeletionProtection {
		return provisioner.Refusef("%s has deletionProtection: take that out of its file and apply the file first", s.Spec.Name)
	}
	if err := d.checkEmptyClouds(ctx); err != nil && !s.Spec.IsExternal() {
		return err
	}
	for _, n := range s.Where(func(n state.Node) bool { return n.Host != nil }) {
		if facts := d.Facts(n.Name); facts != nil && facts.Owner == s.ID {
			d.add(n.Name, "clean", []string{"all that hk put on " + n.Address}, nil, func(ctx context.Context, say func(string)) error {
				return steps.Clean(ctx, node.Node{Shell: d.Host(n), Output: say}, s.ID)
			})
		} else if facts == nil && n.Stage != state.Planned && !d.Seen.Gone[n.Name] && !errors.Is(d.Seen.Silent[n.Name], cluster.ErrUnmarked) {
			if !force {
				return provisioner.Refusef("%s cannot be cleaned: %v. Bring it back, or pass --force to leave hk's files on it", n.Name, cmp.Or(d.Seen.Silent[n.Name], errors.New("there is no SSH key")))
			}
			d.warnings = append(d.warnings, n.Name+" does not answer, so hk's files and keys stay on it: reinstall it")
		}
	}
	if s.Spec.IsExternal() {
		d.warnings = append(d.warnings, "the infrastructure is external, so all of it stays and is still billed: remove it with terraform destroy")
		return nil
	}
	for provider, inventory := range d.Seen.Clouds {
		if err := d.planCloud(ctx, provider, inventory); err != nil {
			return err
		}
	}
	return nil
}

func (d *Deletion) planCloud(ctx context.Context, provider string, inventory provisioner.Inventory) error {
	cloud := d.Clouds[provider]
	var servers []*graph.Step
	var ids, shared []string
	for _, machine := range inventory.Machines {
		ids = append(ids, machine.ID)
		what := fmt.Sprintf("server %s in %s%s", machine.Type, machine.Location, machine.Monthly.Suffix())
		servers = append(servers, d.add(machine.Node, "delete server "+machine.ID, []string{what}, nil, func(ctx context.Context, _ func(string)) error {
			if err := cloud.Delete(ctx, machine.ID); err != nil {
				return err
			}
			return d.Live.UpdateNode(machine.Node, func(n *state.Node) { n.Server = nil })
		}))
	}
	leftovers, err := cloud.Leftovers(ctx, ids)
	for _, r := range leftovers {
		d.warnings = append(d.warnings, fmt.Sprintf("the %s %s (id %s) is not hk's, so it stays and is still billed: delete it yourself once you are sure", r.Kind, r.Name, r.ID))
	}
	for _, r := range inventory.Shared {
		if r.Kept {
			d.warnings = append(d.warnings, fmt.Sprintf("the %s %s (id %s) is kept for the next cluster of this name, and is still billed", r.Kind, r.Name, r.ID))
		} else {
			shared = append(shared, r.Kind+" "+r.Name)
		}
	}
	d.add("", "clear "+provider, shared, servers, func(ctx context.Context, _ func(string)) error {
		// From here on, a project that holds nothing of the cluster may be the right one.
		if err := d.Live.Update(func(s *state.State) {
			s.Leftovers = slices.DeleteFunc(slices.Clone(s.Leftovers), func(r provisioner.Resource) bool { return r.Provider == provider })
			s.Nodes = slices.DeleteFunc(s.Nodes, func(n state.Node) bool { return n.Provider == provider })
		}); err != nil {
			return err
		}
		err := cloud.Destroy(ctx)
		if err != nil {
			return errors.Join(err, d.Live.Update(func(s *state.State) {
				for _, r := range inventory.Shared {
					r.Provider = provider
					s.Leftovers = append(slices.Clip(s.Leftovers), r)
				}
			}))
		}
		return nil
	})
	return err
}

func (d *Deletion) add(nodeName, name string, destroyed []string, needs []*graph.Step, do func(context.Context, func(string)) error) *graph.Step {
	step := &graph.Step{Node: nodeName, Name: name, Action: steps.Delete{}, Needs: needs}
	for _, what := range destroyed {
		step.Changes = append(step.Changes, graph.Change{Effect: graph.Destroy, What: what})
	}
	d.steps, d.actions[step] = append(d.steps, step), do
	return step
}

// Preview describes the deletion.
func (d *Deletion) Preview(context.Context) engine.Preview {
	s := d.State()
	var after provisioner.Price
	if s.Spec.IsExternal() {
		after = s.Monthly()
	}
	return engine.Preview{
		Cluster: s.Spec.Name, Kubernetes: s.Versions.Kubernetes, Changed: true, Steps: append(graph.Graph{}, d.steps...),
		MonthlyBefore: s.Monthly(), MonthlyAfter: after, Notes: []string{}, Warnings: append([]string{}, d.warnings...),
	}
}

// Interrupts is always true: a deletion needs consent.
func (d *Deletion) Interrupts() bool { return true }

// announce records the deletion here and on the masters, so that nobody orders the servers again.
// It must not cut another run short, but a cluster without a majority must be deletable.
// The lease is not renewed: the record outlasts it, and a renewal would leave files on a host that has been cleaned.
func (d *Deletion) announce(ctx context.Context) error {
	lease, err := d.NewLease(deleteCommand)
	if err == nil {
		err = lease.Acquire(ctx)
	}
	if err != nil && !errors.Is(err, cluster.ErrNoMajority) {
		return err
	}
	if err := cmp.Or(d.Live.Update(func(s *state.State) { s.Operation = &state.Operation{Kind: deleteCommand} }), d.Live.Keep(d.Store)); err != nil {
		return err
	}
	if err := d.ShareState(ctx); err != nil && !errors.Is(err, cluster.ErrNoMajority) {
		return err
	}
	return nil
}

// Run deletes the cluster, and then its local state. It closes the service.
func (d *Deletion) Run(ctx context.Context, service *events.Service) error {
	defer func() { _ = service.Close() }()
	if err := d.announce(ctx); err != nil {
		return err
	}

	if err := engine.Logged(ctx, d.Cluster, service, func() string { return "hk cluster delete " + d.Name() }, func() []error {
		for _, n := range d.State().Nodes {
			service.Publish(steps.Described(n))
		}
		runner := graph.Runner{Publish: service.Publish, Halt: func() error { return nil }, Do: func(ctx context.Context, step *graph.Step) error {
			ctx, cancel := context.WithTimeout(ctx, steps.StepTimeout)
			defer cancel()
			return d.actions[step](ctx, func(line string) {
				service.Publish(events.Event{Node: step.Node, Step: step.Name, Status: events.Output, Message: line})
			})
		}}
		return runner.Run(ctx, d.steps)
	}); err != nil {
		return err
	}
	return d.DropLocal(d.Name())
}
