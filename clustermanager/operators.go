package clustermanager

import (
	"context"
	"errors"
	"slices"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// operatorName returns whose key this run has: their name in the spec, else on this machine.
func (c *cluster) operatorName(s spec.Cluster) (name string, listed bool) {
	for _, operator := range s.Operators {
		if c.keys == nil || slices.Contains(operator.Keys(), c.keys.AuthorizedKey()) {
			return operator.Name, true
		}
	}
	return login(), len(s.Operators) == 0
}

// revokedBy returns the keys that no node may accept under the spec. The one
// that this run has is known to work, so it can never be among them.
func (ch *Change) revokedBy(next spec.Cluster) ([]string, error) {
	now := ch.state()
	if _, listed := ch.operatorName(next); !listed {
		return nil, refusef("operators does not have the key that you are using, and the last working key cannot be removed: add it, or let someone who stays make this change.\n  %s", ch.keys.AuthorizedKey())
	}
	if len(next.Operators) == 0 && len(now.Spec.Operators) > 0 {
		return nil, refusef("operators cannot be emptied, since the last working key cannot be removed: keep yourself in it")
	}
	stay := (&state.State{Spec: next, AuthorizedKey: now.AuthorizedKey}).Keys()
	stays := func(key string) bool { return slices.Contains(stay, key) }
	if !slices.ContainsFunc(now.Keys(), func(key string) bool { return !stays(key) }) {
		return slices.DeleteFunc(slices.Clone(now.Revoked), stays), nil
	}
	if len(now.Nodes) > 0 {
		ch.warnings = append(ch.warnings, "whoever had a key that goes was root on every node, and may still hold the CAs, the service account and encryption keys, "+
			"every Secret, old backups, an open session, and the cloud's and the bucket's credentials. Run hk cluster rotate for each key, and replace the rest")
	}
	return slices.DeleteFunc(slices.Concat(now.Revoked, now.Keys()), stays), nil
}

func (t task) dismiss(ctx context.Context) error {
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error {
		admins, err := api.Admins(ctx)
		for _, user := range t.wants().Dismissed(admins) {
			err = errors.Join(err, api.Dismiss(ctx, user))
		}
		return err
	})
}

// makeAdmin gives the operator every right, and returns their name in Kubernetes.
func (c *cluster) makeAdmin(ctx context.Context, api *kube.Client) (string, error) {
	name, listed := c.operatorName(c.state().Spec)
	if !listed {
		return "", refusef("your key is not in the operators of %s: add it, or name a user with --user", c.name())
	}
	user := spec.Operator{Name: name}.User()
	return user, api.MakeAdmin(ctx, user)
}
