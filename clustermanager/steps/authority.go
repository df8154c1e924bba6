package steps

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
)

// Authority copies the root secrets to one master or, as a step of the
// cluster's, makes them and stores them on every master. Until the state has
// their digest, nothing has been issued from them.
type Authority struct{}

// Plan describes the step that makes them.
func (a Authority) Plan() graph.Step {
	return graph.Step{Name: "certificate authorities", Action: a, Changes: graph.Create.Of("the cluster's certificate authorities, on every master")}
}

// PlanCopy describes the step on one master.
func (a Authority) PlanCopy() graph.Step {
	return graph.Step{Name: "copy CAs", Action: a, Changes: graph.Create.Of("the cluster's CAs")}
}

func (Authority) run(ctx context.Context, t task) error {
	if t.step.Node != "" {
		authority, err := t.ReadAuthority(ctx)
		if err != nil {
			return err
		}
		return putAuthority(ctx, t.here(), pki.Folder, authority)
	}

	if s := t.State(); s.Phase != state.Initialising || s.Authority != "" {
		return errors.New("the cluster has had CAs already, and hk will not make others")
	}
	for _, n := range t.State().Where(staysMaster) {
		if t.Has(n.Name, node.Kubernetes) || t.Has(n.Name, node.EtcdData) {
			return fmt.Errorf("%s already has certificates from CAs that the state does not know, and hk will not replace those", n.Name)
		}
	}
	authority, err := pki.New()
	if err != nil {
		return err
	}
	return t.adoptAuthority(ctx, pki.Folder, authority, func(*state.State) {})
}

func staysMaster(n state.Node) bool { return n.IsMaster() && !n.Leaving }

// adoptAuthority stores root secrets on every master, and only then makes them the cluster's.
func (t task) adoptAuthority(ctx context.Context, folder string, authority *pki.Authority, also func(*state.State)) error {
	puts, putCtx := errgroup.WithContext(ctx)
	for _, n := range t.State().Where(staysMaster) {
		puts.Go(func() error { return putAuthority(putCtx, t.on(n), folder, authority) })
	}
	if err := puts.Wait(); err != nil {
		return err
	}
	if err := t.UseAuthority(authority, also); err != nil {
		return err
	}
	return t.ShareState(ctx)
}

func putAuthority(ctx context.Context, machine node.Node, folder string, authority *pki.Authority) error {
	var files []node.File
	for _, file := range authority.Files() {
		files = append(files, node.File{Path: folder + file.Name, Content: *file.Content})
	}
	return machine.PutSecrets(ctx, files)
}
