//go:build linux

// Package nameserver answers DNS queries for the lab's machines, as NAME.lab,
// and denies at once that any other name exists, so that no look-up hangs.
package nameserver

import (
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// Lookup returns the IPv4 address of the machine with the given name.
type Lookup func(name string) (netip.Addr, bool)

// Serve answers queries until conn fails or is closed.
func Serve(conn net.PacketConn, lookup Lookup) error {
	query := make([]byte, 4096)
	for {
		n, client, err := conn.ReadFrom(query)
		if err != nil {
			return err
		}
		if reply, ok := answer(query[:n], lookup); ok {
			// The client may be gone, and otherwise asks again.
			_, _ = conn.WriteTo(reply, client)
		}
	}
}

func answer(packet []byte, lookup Lookup) ([]byte, bool) {
	var query dnsmessage.Message
	if err := query.Unpack(packet); err != nil || query.Response || len(query.Questions) != 1 {
		return nil, false
	}
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: query.ID, Response: true, Authoritative: true,
			RecursionDesired: query.RecursionDesired, RecursionAvailable: true,
		},
		Questions: query.Questions,
	}
	question := query.Questions[0]
	name, inLab := strings.CutSuffix(strings.ToLower(question.Name.String()), ".lab.")
	switch address, found := lookup(name); {
	case !inLab || !found:
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		// With no time to live, since addresses are recycled.
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	}
	packed, err := reply.Pack()
	return packed, err == nil
}
