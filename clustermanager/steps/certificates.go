package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
)

// Certificates issues the certificates that the node lacks, or is due to renew.
type Certificates struct{}

// Plan describes the step.
func (a Certificates) Plan() graph.Step {
	return graph.Step{Name: "certificates", Action: a, Changes: graph.Create.Of("certificates")}
}

func (Certificates) run(ctx context.Context, t task) error {
	authority, err := t.ReadAuthority(ctx)
	if err != nil {
		return err
	}
	files, err := t.view().Certificates(authority)
	if err != nil {
		return err
	}
	return t.here().PutSecrets(ctx, files)
}
