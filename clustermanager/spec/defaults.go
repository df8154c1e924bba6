package spec

import (
	"fmt"

	"github.com/hk/hk/clustermanager/catalogue"
)

// A Switch that is empty leaves things as the cluster was created.
type Switch string

// Its other values.
const (
	On  Switch = "on"
	Off Switch = "off"
)

// ParseSwitch takes any of YAML's words for true and false, and the empty text.
func ParseSwitch(text string) (Switch, error) {
	switch value, ok := parseBool(text); {
	case text == "":
		return "", nil
	case !ok:
		return "", fmt.Errorf("%s is neither on nor off", quote(text))
	case value:
		return On, nil
	}
	return Off, nil
}

// Storage is what serves volume claims.
type Storage struct {
	// Local volumes are folders on the nodes' disks.
	Local Switch `json:"local,omitempty"`
}

// Metrics is what the cluster tells of itself.
type Metrics struct {
	Server Switch `json:"server,omitempty"`
	// ControlPlane offers those of etcd, the scheduler, the controller manager and kube-proxy on the mesh.
	ControlPlane bool `json:"controlPlane,omitempty"`
}

// A DefaultAddon is an entry of the catalogue that a new cluster gets unasked.
type DefaultAddon struct {
	// Key is that of its Switch in the cluster file.
	Name, Key string
	Switch    *Switch
}

// DefaultAddons returns all of them, with their switches in c.
func (c *Cluster) DefaultAddons() []DefaultAddon {
	return []DefaultAddon{
		{catalogue.PolicyEnforcer, "network.policy", &c.Network.Policy},
		{catalogue.LocalStorage, "storage.local", &c.Storage.Local},
		{catalogue.ResourceMetrics, "metrics.server", &c.Metrics.Server},
	}
}

func (ps *Problems) defaultAddons(c Cluster) {
	for _, d := range c.DefaultAddons() {
		a, listed := c.Addons.Find(d.Name)
		switch value := *d.Switch; {
		case value != "" && value != On && value != Off:
			ps.addf(keyPath(d.Key), "%s is neither on nor off", quote(string(value)))
		case value == Off && listed && a.Catalogued():
			ps.addf(keyPath(d.Key), "is off, and yet %s is among the addons", d.Name)
		}
	}
}
