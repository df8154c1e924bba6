//go:build linux

package nameserver

import (
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func lookup(name string) (netip.Addr, bool) { return netip.MustParseAddr("198.18.0.7"), name == "rack" }

func TestAnswer(t *testing.T) {
	for _, c := range []struct {
		name    string
		kind    dnsmessage.Type
		code    dnsmessage.RCode
		answers int
	}{
		{"Rack.lab.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, 1},
		// NXDOMAIN here would make resolvers discard the A record too.
		{"rack.lab.", dnsmessage.TypeAAAA, dnsmessage.RCodeSuccess, 0},
		{"other.lab.", dnsmessage.TypeA, dnsmessage.RCodeNameError, 0},
		{"rack.", dnsmessage.TypeA, dnsmessage.RCodeNameError, 0},
	} {
		query := dnsmessage.Message{
			Header:    dnsmessage.Header{ID: 9},
			Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(c.name), Type: c.kind, Class: dnsmessage.ClassINET}},
		}
		packet, err := query.Pack()
		if err != nil {
			t.Fatal(err)
		}
		packet, _ = answer(packet, lookup)
		var reply dnsmessage.Message
		if err := reply.Unpack(packet); err != nil || reply.ID != 9 || reply.RCode != c.code || len(reply.Answers) != c.answers {
			t.Errorf("%s %s: %+v, %v", c.name, c.kind, reply, err)
		}
		if _, ok := answer(packet, lookup); ok {
			t.Errorf("%s: answered an answer", c.name)
		}
	}
}
