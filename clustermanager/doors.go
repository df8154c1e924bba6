package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// openDoors lets SSH in to the cluster's servers until close, with the cloud's token alone.
func (c *cluster) openDoors(ctx context.Context, providers []string) error {
	for _, name := range providers {
		cloud, err := c.cloud(name, c.state(), false)
		if err != nil {
			return err
		}
		inventory, err := cloud.Observe(ctx, nil)
		if err != nil {
			return err
		} else if !inventory.Closed {
			continue
		}
		var ids []string
		for _, machine := range inventory.Machines {
			ids = append(ids, machine.ID)
		}
		c.doors = append(c.doors, func(ctx context.Context) error {
			for _, n := range c.state().Where(func(n state.Node) bool { return n.Server != nil && c.state().Format != 0 && c.state().Ajar(n) }) {
				ids = slices.DeleteFunc(ids, func(id string) bool { return id == n.Server.ID })
			}
			// A delete may have taken the servers, and the door with them.
			left, err := cloud.Observe(ctx, nil)
			var open []string
			for _, machine := range left.Machines {
				if machine.Open && slices.Contains(ids, machine.ID) {
					open = append(open, machine.ID)
				}
			}
			return errors.Join(err, cloud.Admit(ctx, open, false))
		})
		if err := cloud.Admit(ctx, ids, true); err != nil {
			return err
		}
	}
	return nil
}

// shutDoors ends openDoors. One that stays open is drift, which apply and the daemon mend.
func (c *cluster) shutDoors() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for _, shut := range c.doors {
		if err := shut(ctx); err != nil && c.Warn != nil {
			c.Warn(fmt.Sprintf("SSH is still open in the cloud's firewall, until hk cluster apply %s closes it: %v", c.name(), err))
		}
	}
	c.doors = nil
}

// shutOut returns what to try when no node answers, if the reason may be that SSH is closed.
func (c *cluster) shutOut() string {
	_, enrolled := c.guest()
	if len(c.doors) > 0 || len(c.seen.Facts) > 0 || !c.closed && !c.state().Spec.Access.LimitsSSH() {
		return ""
	} else if enrolled {
		return "\nSSH is closed to the outside. If UDP is blocked here, or your key was removed and added again, --open-ssh lets it in through the cloud's firewall for one command"
	}
	return fmt.Sprintf("\nSSH is closed to the outside. hk cluster connect %s puts this machine on the mesh, and --open-ssh lets it in through the cloud's firewall for one command", c.name())
}

// accessWarnings names the doors that are open, and tells a machine that is shut out, though its old connections may live on.
func (c *cluster) accessWarnings() (warnings []string) {
	s := c.state()
	if hint := c.shutOut(); hint != "" {
		warnings = append(warnings, hint[1:])
	}
	_, enrolled := c.guest()
	for _, n := range s.Where(func(n state.Node) bool {
		return (n.IsMaster() || n.IsBastion()) && !n.Hidden() && c.facts(n.Name) != nil && len(c.doors) == 0
	}) {
		if err := plan.Admits(n.Access, n.Name, c.facts(n.Name)); err != nil {
			warnings = append(warnings, err.Error())
			break
		} else if n.Access.Mode == spec.Mesh && !enrolled {
			warnings = append(warnings, "this machine is not on the mesh, so a new connection may fail: run hk cluster connect "+s.Spec.Name)
			break
		}
	}
	for _, n := range s.Where(func(n state.Node) bool { return c.seen.Open[n.Name] && !n.InMotion() }) {
		warnings = append(warnings, fmt.Sprintf("the cloud lets everyone reach SSH on %s: hk cluster apply %s closes that", n.Name, s.Spec.Name))
	}
	return warnings
}
