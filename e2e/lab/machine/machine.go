//go:build linux

package machine

import (
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/hk/hk/e2e/lab/network"
)

// Config is what a machine gets at its first boot.
type Config struct {
	Name           string
	Image          string
	AuthorizedKeys []string
	// Cloud is nil for a machine that does not run cloud-init.
	Cloud   *Cloud
	Private network.Attachment
}

// Cloud is what a cloud tells cloud-init.
type Cloud struct {
	InstanceID string
	UserData   string
}

// Info describes a machine at one moment.
type Info struct {
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
	// IPv6 is the address in the machine's /64, if the kernel has IPv6.
	IPv6    netip.Addr `json:"ipv6,omitzero"`
	Running bool       `json:"running"`
	// Container is the machine's name for runc.
	Container string `json:"container"`
}

type machine struct {
	name string
	slot network.Slot

	// These are written under mu, and can be read during a slow operation.
	boot atomic.Pointer[boot]
	on   atomic.Bool

	mu        sync.Mutex
	disk      disk
	destroyed bool
}

func (m *machine) container() string { return fmt.Sprintf("hk-lab-%d", m.slot) }

// unlock ends an operation. Only then does a machine show as off, so that it
// stays on through a reboot.
func (m *machine) unlock() {
	m.on.Store(m.boot.Load() != nil)
	m.mu.Unlock()
}
