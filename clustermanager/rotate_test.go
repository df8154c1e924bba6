package clustermanager

import (
	"testing"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner/pki"
)

// The simulator's rules see to it that newcomers and the others accept each other.
func TestNodesChangeDuringAnUnfinishedRotation(t *testing.T) {
	for name, command := range map[string]func(*sim) error{
		"add-worker":          adding(spec.Worker),
		"replace dead master": func(s *sim) error { destroyed("master-03")(s); return replacing("master-03")(s) },
	} {
		for _, secret := range []pki.Secret{pki.CAs, pki.ServiceAccountKey, pki.EncryptionKey} {
			t.Run(name+" and "+string(secret), func(t *testing.T) {
				withCluster(t, sized(3, 0, 0), func(s *sim) {
					s.killAfter("master-01 takes new credentials", rotating(secret))
					s.must(command(s))
					s.must(applying(nil)(s))
					s.checkSettled()
				})
			})
		}
	}
}
