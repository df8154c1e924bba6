package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
	"github.com/hk/hk/scripts"
)

// tokenCache is how long client-go uses a token before it reads the file again.
const tokenCache = time.Minute

// Advance moves a rotation on by one stage.
type Advance struct{}

// Plan describes the step, with the restarts of the stages that follow it.
func (a Advance) Plan(r *state.Rotation) graph.Step {
	what := "the control plane of each master"
	switch r.Of {
	case pki.CAs:
		what = "etcd, the control plane and the kubelet of each node"
	case pki.ServiceAccountKey:
		what += ", and each kubelet"
	}
	s := graph.Step{Name: map[state.RotationStage]string{
		state.Trusted: "make a new " + string(r.Of), state.Used: "use the new " + string(r.Of), state.Refreshed: "refresh tokens",
		state.Alone: "drop the old " + string(r.Of), "": "end the rotation",
	}[r.Next()], Action: a, Changes: graph.Update.Of("rotate " + string(r.Of))}
	if r.Next() != "" {
		s.Changes = append(s.Changes, graph.Restart.Of(what+", in turn and once for each stage")...)
	}
	return s
}

func (Advance) run(ctx context.Context, t task) error {
	s := t.State()
	if behind := s.Where(func(n state.Node) bool { return n.Renew }); len(behind) > 0 {
		return fmt.Errorf("%s has not taken the last stage yet", behind[0].Name)
	}
	authority, err := t.ReadAuthority(ctx)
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
		return t.Live.Update(func(s *state.State) { s.Rotation = nil })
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
	for _, n := range t.State().Where(func(n state.Node) bool { return n.HasKubelet() && !n.Spare }) {
		if err := t.await(ctx, readyTimeout, "new tokens in every pod", func() error {
			out, err := t.Machine(n).Run(ctx, node.Script{Text: scripts.Tokens})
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
	authority, err := t.ReadAuthority(ctx)
	if err != nil {
		return err
	}
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.PublishCA(ctx, authority.Kubernetes.Cert) })
}
