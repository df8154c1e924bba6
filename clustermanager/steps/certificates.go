package steps

import (
	"context"
)

// Certificates issues the certificates that the node lacks, or is due to renew.
type Certificates struct{}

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
