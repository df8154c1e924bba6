package hetzner

import (
	"context"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

func isDoor(f *hcloud.Firewall) bool { return f.Labels[labelDoor] != "" }

// Admit implements provisioner.Provider. The door is a second firewall, since a
// server gets what any of its firewalls lets in.
func (p *Provider) Admit(ctx context.Context, ids []string, open bool) error {
	var servers []*hcloud.Server
	for _, text := range ids {
		server, err := p.ownServer(ctx, text)
		if err != nil {
			return err
		} else if server != nil && isPublic(server) {
			servers = append(servers, server)
		}
	}
	if len(servers) == 0 {
		return nil
	}
	door, err := p.readyDoor(ctx)
	if err != nil {
		return err
	}
	return p.putBehind(ctx, door, servers, open)
}

// readyDoor returns the door, which it makes or mends the first time.
func (p *Provider) readyDoor(ctx context.Context) (*hcloud.Firewall, error) {
	p.doorMu.Lock()
	defer p.doorMu.Unlock()
	if p.door != nil {
		return p.door, nil
	}
	rules, err := encodeRules(p.cluster.Door)
	if err != nil {
		return nil, err
	}
	found, err := p.api.firewalls(ctx, labelID+"="+p.cluster.ID+","+labelDoor)
	var door *hcloud.Firewall
	if err == nil && len(found) == 0 {
		door, err = p.createFirewall(ctx, p.sharedName("door"), withLabel(p.labels(), labelDoor, "true"), rules)
	} else if err == nil {
		if door = found[0]; !sameRules(door.Rules, rules) {
			err = p.setRules(ctx, door, rules)
		}
	}
	if err == nil {
		p.door = door
	}
	return door, err
}
