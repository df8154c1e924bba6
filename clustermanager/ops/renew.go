package ops

import (
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
)

var renewCommand = state.Define("certs renew", state.Traits{Scope: state.Certificates})

// RenewCertificates plans new certificates on every node, from the same CAs.
func RenewCertificates() engine.Request {
	return engine.Request{Command: renewCommand, Edit: func(d *engine.Draft) error {
		d.Mark = func(s *state.State) { s.MarkForRenewal(cluster.EveryNode) }
		return nil
	}}
}
