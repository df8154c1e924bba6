package component

import (
	"fmt"
	"time"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
	"github.com/hk/hk/wireguard"
)

const (
	forwarding   = "net.ipv4.ip_forward"
	forwarding6  = "net.ipv6.conf.all.forwarding"
	firewallLost = "the nftables table hk was changed or removed"
)

// NetworkFaults returns the drift that cuts a node's pods off or opens its ports, while Kubernetes still calls it Ready.
func NetworkFaults(f *node.Facts) (faults []string) {
	if f == nil {
		return nil
	}
	if f.Applied[FirewallName] != nil && !f.Is[node.FirewallIntact] {
		faults = append(faults, firewallLost)
	}
	if _, off := f.Sysctls[forwarding]; off {
		faults = append(faults, forwarding+" is off, so its pods are cut off")
	}
	if f.Sysctls[forwarding6] == "0" {
		faults = append(faults, forwarding6+" is off, so its pods have no IPv6")
	}
	if f.Is[node.HoldsPods] && f.Is[node.Joined] {
		faults = append(faults, "the NetworkPolicy enforcer does not run, so its pods' new connections are held")
	}
	return faults
}

// NetworkCheck returns the script that waits for the cluster's DNS Service, whose address
// kubeadm fixes. On hk's own pod network it asks as a pod, and otherwise as the node.
// Neither is a pod that a NetworkPolicy could name, so where one restricts DNS it asks the API's Service.
func (n Node) NetworkCheck(patience time.Duration, restrictsDNS bool) node.Script {
	vars := map[string]string{"server": wireguard.Nth(n.Services, 10).String(), "seconds": fmt.Sprint(int(patience.Seconds()))}
	if restrictsDNS {
		vars["api"] = wireguard.Nth(n.Services, 1).String()
	}
	if n.onMesh() {
		// No pod is given the first address of the range.
		first := n.Allocation.Pods.Masked().Addr()
		vars["pod"], vars["gateway"] = first.String(), first.Next().String()
	}
	// A master may be the only one that is up.
	if !n.IsMaster {
		for _, master := range n.Masters {
			vars["masters"] += master.Address.String() + " "
		}
	}
	return node.Script{Text: scripts.DNS, Vars: vars}
}
