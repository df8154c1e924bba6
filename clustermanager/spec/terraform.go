package spec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hk/hk/provisioner/terraform"
)

// Who makes and deletes the cloud's resources.
const (
	Managed  = "managed"
	External = "external"
)

const maxOutputs = 16 << 20

// IsExternal reports whether the cloud's resources are someone else's to make.
func (c Cluster) IsExternal() bool { return c.Infrastructure == External }

func (ps *Problems) infrastructure(c Cluster) {
	ps.check("infrastructure", oneOf(cmp.Or(c.Infrastructure, Managed), Managed, External))
	if !c.IsExternal() {
		return
	}
	const refused = "cannot be had with infrastructure: external, since %s"
	const ordersNone = "hk orders no server: use a hook"
	if !c.Nodes.CloudInit.IsZero() {
		ps.addf("nodes.cloudInit", refused, ordersNone)
	}
	for i, p := range c.Pools {
		switch at := keyPath("pools").index(i); {
		case p.Provider() == "":
		case !p.CloudInit.IsZero():
			ps.addf(at.key("cloudInit"), refused, ordersNone)
		case p.AutoRepair != nil:
			ps.addf(at.key("autoRepair"), refused, "hk neither powers nor orders a server")
		case p.Autoscale != nil:
			ps.addf(at.key("autoscale"), refused, "hk orders no server")
		case p.Spares.Count > 0:
			ps.addf(at.key("spares"), refused, "hk orders no server")
		case p.Private() || p.Has(Bastion):
			ps.addf(at, "is private or a bastion, which "+refused, "hk would have to set the network's route out")
		}
	}
}

// TerraformHosts says where a pool's hosts are. Load puts them in its place.
type TerraformHosts struct {
	Output string `json:"output"`
	Folder Folder `json:"folder,omitempty"`
	File   Folder `json:"file,omitempty"`
	User   string `json:"user,omitempty"`
}

// terraformHosts reads the hosts of every pool that has them from Terraform.
func (d *decoder) terraformHosts(c *Cluster, offline bool) {
	read := map[Folder][]byte{}
	for i := range c.Pools {
		p, pool := &c.Pools[i], keyPath("pools").index(i)
		at, source := pool.key("terraform"), p.Terraform
		if p.Terraform = nil; source == nil || d.incomplete[at] {
			continue
		}
		if offline && source.Folder != "" && source.File == "" && source.Output != "" && len(p.Hosts) == 0 && p.Provider() == "" {
			p.Terraform = source
			d.skip(at)
			continue
		}
		hosts, err := source.hosts(read)
		if len(p.Hosts) > 0 || p.Provider() != "" {
			err = errors.New("gives the pool its hosts, so it can have no others, and no cloud")
		}
		if err != nil {
			d.refuseLine(at, d.line(at), "%v", err)
			continue
		}
		d.lines[pool.key("hosts")] = d.line(at)
		for _, h := range hosts {
			// Not by its place in the list, which changes when another goes.
			h.Name = cmp.Or(h.Name, p.Name+"-"+strings.Trim(strings.NewReplacer(".", "-", ":", "-").Replace(strings.ToLower(h.Address)), "-"))
			h.User = cmp.Or(h.User, source.User)
			p.Hosts = append(p.Hosts, Host(h))
		}
	}
}

// hosts keeps in read what it had to ask for.
func (t TerraformHosts) hosts(read map[Folder][]byte) ([]terraform.Host, error) {
	if t.Output == "" || (t.File == "") == (t.Folder == "") {
		return nil, errors.New("needs an output, and either a folder or a file")
	}
	source := cmp.Or(t.File, t.Folder)
	path, err := expandHome(string(source))
	switch {
	case err != nil, read[source] != nil:
	case t.File != "":
		read[source], err = readUpTo(path, maxOutputs)
	default:
		read[source], err = terraform.Outputs(context.Background(), path)
	}
	var hosts []terraform.Host
	if err == nil {
		hosts, err = terraform.Hosts(read[source], t.Output)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", quote(source), err)
	}
	return hosts, nil
}
