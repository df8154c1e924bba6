package clustermanager

import (
	"context"
	"slices"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/remote"
)

func (t task) prepareCloud(ctx context.Context) error {
	// The firewall may be about to close SSH, which these must not feel yet.
	var ajar []string
	for _, n := range t.state().Where(t.state().Ajar) {
		if n.Provider == t.step.Of && n.Server != nil && !t.seen.Gone[n.Name] && !t.seen.Open[n.Name] && (n.Stage != state.Ready || t.facts(n.Name) != nil) {
			ajar = append(ajar, n.Server.ID)
		}
	}
	cloud := t.clouds[t.step.Of]
	if err := cloud.Admit(ctx, ajar, true); err != nil {
		return err
	}
	if err := cloud.Prepare(ctx, t.orders(t.step.Of)); err != nil || t.state().Phase != state.Established || t.seen.Clouds[t.step.Of].Established {
		return err
	}
	return cloud.MarkEstablished(ctx) // it is new to the cluster, and may outlast the others
}

// leaveCloud removes what the machines of a cloud shared, after the last has gone. Its credentials are then no longer needed.
func (t task) leaveCloud(ctx context.Context) error {
	if !t.state().Spec.IsExternal() {
		if err := t.clouds[t.step.Of].Destroy(ctx); err != nil {
			return err
		}
	}
	return t.live.Update(func(s *state.State) {
		s.SetBalancers(t.step.Of, nil)
		s.Providers = slices.DeleteFunc(slices.Clone(s.Providers), func(name string) bool { return name == t.step.Of })
	})
}

func (t task) route(ctx context.Context) error {
	return t.clouds[t.n.Provider].Route(ctx, t.n.Private.Addr())
}

// userData returns what a new server boots with, and the pin of the host key in it.
func (ch *Change) userData(n state.Node) (string, remote.Pin, error) {
	private, public, pin, err := remote.NewHostKey()
	if err != nil {
		return "", pin, err
	}
	own := ch.values.Content(ch.state().Spec.SettingsFor(n.Pool, n.ActualRoles()).CloudInit)
	data, err := component.UserData(private, public, own)
	return data, pin, err
}

func (t task) order(ctx context.Context) error {
	data, pin, err := t.userData(t.n)
	if err != nil {
		return err
	}
	private, public, next, err := remote.NewHostKey()
	if err != nil {
		return err
	}
	t.nextHostKeys.Store(t.n.Name, map[string]string{"private": private, "public": public})
	// The fingerprints go on the server as labels, so an order whose answer is
	// lost leaves a server that can still be verified.
	order := orderFor(t.state(), t.n)
	order.UserData, order.HostKey, order.NextHostKey = data, pin.Fingerprint, next.Fingerprint
	machine, err := t.clouds[t.n.Provider].Create(ctx, order, t.waiting)
	if err != nil {
		return err
	}
	err = t.updateNode(func(n *state.Node) {
		if n.Server != nil && n.Server.ID != machine.ID {
			n.Stage, n.HostKeys, n.OwnHostKey = state.Planned, nil, false
		}
		adoptOrdered(n, machine)
	})
	t.describe(*t.state().Node(t.n.Name))
	return err
}
