// Package rfc2136 keeps records at any name server that takes dynamic updates, signed with TSIG.
package rfc2136

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	wire "github.com/miekg/dns"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/dns"
	tf "github.com/hk/hk/provisioner/terraform"
)

const (
	timeout = 5 * time.Second
	// fudge is how many seconds apart the two clocks may be.
	fudge = 300
)

// Service is a zone at its primary server, which is HOST:PORT.
type Service struct {
	Zone, Server       string
	KeyName, Algorithm string
	// Secret returns the key, in base64.
	Secret func() (string, error)
}

// exchange signs a message, and returns a reply whose code is success or one of those that are expected.
func (s Service) exchange(ctx context.Context, request *wire.Msg, expected ...int) (*wire.Msg, error) {
	secret, err := s.Secret()
	if _, undecoded := base64.StdEncoding.DecodeString(secret); err != nil || undecoded != nil {
		return nil, provisioner.Refuse(cmp.Or(err, errors.New("the TSIG secret is not base64")))
	}
	key := wire.CanonicalName(s.KeyName)
	request.SetTsig(key, s.Algorithm+".", fudge, time.Now().Unix())
	client := wire.Client{Net: "tcp", Timeout: timeout, TsigSecret: map[string]string{key: secret}}
	reply, _, err := client.ExchangeContext(ctx, request, s.Server)
	switch {
	case reply != nil && reply.IsTsig() != nil && reply.IsTsig().Error != 0:
		return nil, provisioner.Refusef("%s does not accept the key %s (%s): check its name, secret and algorithm, and both clocks", s.Server, s.KeyName, wire.RcodeToString[int(reply.IsTsig().Error)])
	case reply != nil && (reply.Rcode == wire.RcodeNotAuth || reply.Rcode == wire.RcodeRefused):
		return nil, provisioner.Refusef("%s answers %s: it must be the primary server of the zone %s, and let the key %s update that", s.Server, wire.RcodeToString[reply.Rcode], s.Zone, s.KeyName)
	case err != nil && provisioner.BrokenLink(err):
		return nil, provisioner.Mark(err, cloud.ErrTransient)
	case err != nil:
		return nil, err
	case reply.IsTsig() == nil:
		return nil, fmt.Errorf("%s answers %s, without a signature", s.Server, wire.RcodeToString[reply.Rcode])
	case reply.Rcode != wire.RcodeSuccess && !slices.Contains(expected, reply.Rcode):
		return nil, fmt.Errorf("%s answers %s", s.Server, wire.RcodeToString[reply.Rcode])
	}
	return reply, nil
}

func (s Service) query(ctx context.Context, name string, kind uint16) ([]wire.RR, error) {
	request := new(wire.Msg).SetQuestion(name+".", kind)
	request.RecursionDesired = false
	reply, err := s.exchange(ctx, request, wire.RcodeNameError)
	if err != nil {
		return nil, err
	} else if !reply.Authoritative {
		return nil, provisioner.Refusef("%s is not authoritative for %s", s.Server, name)
	}
	return cloud.Where(reply.Answer, func(r wire.RR) bool { return r.Header().Rrtype == kind && strings.EqualFold(r.Header().Name, name+".") }), nil
}

// NameServers implements dns.Service. An empty update shows whether the key may send any.
func (s Service) NameServers(ctx context.Context) (names []string, err error) {
	records, err := s.query(ctx, s.Zone, wire.TypeNS)
	if err != nil {
		return nil, err
	} else if len(records) == 0 {
		return nil, dns.NoZone(s.Server, s.Zone)
	}
	for _, r := range records {
		names = append(names, r.(*wire.NS).Ns)
	}
	_, err = s.exchange(ctx, new(wire.Msg).SetUpdate(s.Zone+"."))
	return names, err
}

// Read implements dns.Service. A query cannot tell a name's own records from a wildcard's, but an update's prerequisite can.
func (s Service) Read(ctx context.Context, name string) (sets []dns.Set, err error) {
	for _, kind := range []string{dns.A, dns.AAAA, dns.CNAME, dns.TXT} {
		records, err := s.query(ctx, name, wire.StringToType[kind])
		if err != nil {
			return nil, err
		} else if len(records) == 0 {
			continue
		}
		exists := new(wire.Msg).SetUpdate(s.Zone + ".")
		exists.RRsetUsed(records[:1])
		if reply, err := s.exchange(ctx, exists, wire.RcodeNXRrset); err != nil {
			return nil, err
		} else if reply.Rcode == wire.RcodeNXRrset {
			continue
		}
		set := dns.Set{Name: name, Type: kind, TTL: int(records[0].Header().Ttl)}
		for _, r := range records {
			set.Values = append(set.Values, strings.Trim(strings.TrimPrefix(r.String(), r.Header().String()), `"`))
		}
		sets = append(sets, set)
	}
	return sets, nil
}

func recordsOf(set dns.Set) (records []wire.RR, err error) {
	for _, value := range set.Quoted() {
		r, err := wire.NewRR(fmt.Sprintf("%s. %d IN %s %s", set.Name, set.TTL, set.Type, value))
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, nil
}

// Write implements dns.Service. The server makes the change only if the set is still the old one.
func (s Service) Write(ctx context.Context, old, next dns.Set) error {
	was, unread := recordsOf(old)
	wanted, err := recordsOf(next)
	if err := cmp.Or(unread, err); err != nil {
		return err
	}
	update := new(wire.Msg).SetUpdate(s.Zone + ".")
	if len(was) == 0 {
		update.RRsetNotUsed(wanted[:1])
	} else {
		update.Used(was)
		update.RemoveRRset(was[:1])
	}
	update.Insert(wanted)
	_, err = s.exchange(ctx, update)
	return err
}

// Terraform implements dns.Service. Its provider refuses a key's name without the secret beside it.
func (s Service) Terraform(m *tf.Module, set dns.Set, values tf.Fields) {
	if !m.Requires("dns") {
		host, port, _ := net.SplitHostPort(s.Server)
		number, _ := strconv.Atoi(port)
		m.Require("dns", "hashicorp/dns", "~> 3.4")
		m.Provider("dns").Nested("update").Set("server", tf.Text(host)).Set("port", tf.Number(number)).
			Set("key_name", tf.Text(wire.CanonicalName(s.KeyName))).Set("key_algorithm", tf.Text(s.Algorithm)).Set("key_secret", m.Secret("tsig_secret"))
	}
	block := m.Resource("dns_"+strings.ToLower(set.Type)+"_record_set", set.Words()...).Set("zone", tf.Text(s.Zone+".")).Set("ttl", tf.Number(set.TTL))
	if set.Name != s.Zone {
		block.Set("name", tf.Text(dns.Relative(set.Name, s.Zone)))
	}
	var addresses []tf.Value
	for _, key := range slices.Sorted(maps.Keys(values)) {
		addresses = append(addresses, values[key])
	}
	block.Set("txt", tf.Texts(set.Values...)).Set("addresses", tf.List(addresses...))
}
