package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
	"github.com/hk/hk/scripts"
)

// tokenCache is how long client-go uses a token before it reads the file again.
const tokenCache = time.Minute

// Rotate plans the replacement of a root secret on a live cluster.
func (m *Manager) Rotate(ctx context.Context, name string, secret pki.Secret, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.Rotate, words: string(secret), edit: func(w *wish) error {
		switch s := w.now; {
		case s.Rotation != nil && s.Rotation.Of == secret:
		case s.Rotation != nil || s.Upgrade != nil || slices.ContainsFunc(s.Nodes, state.Node.InMotion):
			return refusef("%s is in the middle of another change: finish that first, with hk cluster apply %[1]s", name)
		case secret == pki.EncryptionKey && s.Spec.Kubernetes.Encryption.Disabled:
			return refusef("%s stores its Secrets in clear, so it has no key to rotate", name)
		default:
			w.mark = func(s *state.State) { s.Rotation = &state.Rotation{Of: secret} }
		}
		return nil
	}}, options)
}

// advance moves a rotation on by one stage.
func (t task) advance(ctx context.Context) error {
	s := t.state()
	if behind := s.Where(func(n state.Node) bool { return n.Renew }); len(behind) > 0 {
		return fmt.Errorf("%s has not taken the last stage yet", behind[0].Name)
	}
	authority, err := t.readAuthority(ctx)
	if err != nil {
		return err
	}
	next := state.Rotation{Of: s.Rotation.Of, Stage: s.Rotation.Next()}
	switch next.Stage {
	case state.Trusted:
		authority, err = authority.Introduce(next.Of)
	case state.Used:
		authority, err = authority.Switch(next.Of)
	case state.Refreshed:
	case state.Alone:
		if err = t.outgrow(ctx, next.Of, authority); err == nil {
			authority, err = authority.Retire(next.Of)
		}
	default:
		if err := t.publishCA(ctx); err != nil {
			return err
		}
		return t.live.Update(func(s *state.State) { s.Rotation = nil })
	}
	if err != nil {
		return err
	}
	return t.adoptAuthority(ctx, pki.NextFolder, authority, func(s *state.State) {
		s.Rotation = &next
		s.MarkForRenewal(next.Concerns)
	})
}

// outgrow returns once nothing needs the old secret.
func (t task) outgrow(ctx context.Context, secret pki.Secret, authority *pki.Authority) error {
	switch secret {
	case pki.CAs:
		return nil
	case pki.EncryptionKey:
		return t.withAPI(ctx, apiTimeout, "every Secret to be encrypted again", func(api *kube.Client) error { return api.RewriteSecrets(ctx) })
	}
	if err := t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.ReissueTokens(ctx, authority.Signed) }); err != nil {
		return err
	}
	for _, n := range t.state().Where(state.Node.HasKubelet) {
		if err := t.await(ctx, readyTimeout, "new tokens in every pod", func() error {
			out, err := t.machine(n).Run(ctx, node.Script{Text: scripts.Tokens})
			for line := range strings.Lines(string(out)) {
				if pod, header, _ := strings.Cut(strings.TrimSpace(line), " "); !authority.Signed(header) {
					return fmt.Errorf("the pod with the id %s on %s has an old one", pod, n.Name)
				}
			}
			return err
		}); err != nil {
			return err
		}
	}
	written := time.Now()
	return t.await(ctx, 2*tokenCache, "pods to read their tokens", func() error {
		if time.Since(written) < tokenCache {
			return errors.New("clients keep one for a minute")
		}
		return nil
	})
}

func (t task) publishCA(ctx context.Context) error {
	authority, err := t.readAuthority(ctx)
	if err != nil {
		return err
	}
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.PublishCA(ctx, authority.Kubernetes.Cert) })
}
