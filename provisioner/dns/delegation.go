package dns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
)

// ErrUnknownZone marks the refusal for a zone of which the resolver knows nothing, as a public one does of a private zone.
var ErrUnknownZone = errors.New("the resolver does not know the zone")

// CheckDelegation refuses a zone that the service lacks, or for which clients would ask other
// name servers than the service's. resolver is HOST:PORT, or empty for this machine's.
func (z Zone) CheckDelegation(ctx context.Context, resolver string) error {
	served, err := cloud.Fetch(ctx, "look for the zone "+z.Name, z.NameServers)
	if err != nil {
		return err
	}
	r := net.DefaultResolver
	if resolver != "" {
		r = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, resolver)
		}}
	}
	found, err := r.LookupNS(ctx, z.Name+".")
	if failure, is := errors.AsType[*net.DNSError](err); is && failure.IsNotFound {
		return provisioner.Mark(provisioner.Refusef("the zone %s is not delegated: give its registrar, or its parent zone, the name servers %s", z.Name, provisioner.Choices(served)), ErrUnknownZone)
	} else if err != nil {
		return fmt.Errorf("look up the name servers of %s: %w", z.Name, err)
	}
	var delegated []string
	for _, ns := range found {
		if slices.ContainsFunc(served, func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, ".")+".", ns.Host) }) {
			return nil
		}
		delegated = append(delegated, ns.Host)
	}
	return provisioner.Refusef("the zone %s is delegated to %s, so nobody would see its records at %s", z.Name, provisioner.Choices(delegated), provisioner.Choices(served))
}
