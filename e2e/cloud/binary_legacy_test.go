package cloud

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"
)

// keyPair writes path and path.pub, and returns the public key.
func (o *operator) keyPair(path string) string {
	o.t.Helper()
	seed := sha256.Sum256([]byte(path))
	key := ed25519.NewKeyFromSeed(seed[:])
	block, err := ssh.MarshalPrivateKey(key, "")
	o.must(err)
	public, err := ssh.NewPublicKey(key.Public())
	o.must(err)
	o.write(path, pem.EncodeToMemory(block))
	o.write(path+".pub", ssh.MarshalAuthorizedKey(public))
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}

func (o *operator) dropToken() { o.env = append(o.env, "HCLOUD_TOKEN=") }

func TestHKTakesHetznerKubesFirstSteps(t *testing.T) {
	o := newOperator(t)
	o.dropToken()
	o.keyPair(".ssh/id_ed25519")
	o.keyPair("work")
	o.write("init.yaml", []byte("#cloud-config\npackages: [jq]\n"))

	o.stops("context add demo -t wrong", "does not accept")
	o.hk(0, "context add demo --token "+token)
	out, _ := o.hk(0, "context ls")
	o.mentions(out, "demo", "yes")
	o.hk(0, "ssh-key add -n work --private-key-path work --public-key-path work.pub")
	o.stops("cluster create -n shop -k work --worker-server-type cx11", "cx11", "choose one of", "cx23")

	const create = "cluster create --name shop --ssh-key work --ha-enabled --isolated-etcd -m 2 -e 3 -w 1 --master-server-type cx33 " +
		"--cloud-init init.yaml --node-cidr 10.0.1.0/24 --datacenters hel1-dc2,hel1-dc3"
	o.hk(0, create+" --phase infrastructure")
	o.equal("servers", len(o.servers()), 6)
	o.equal("locations", slices.Compact(each(o.servers(), func(s *hcloud.Server) string { return s.Location.Name })), "[hel1]")
	keys, err := o.console.SSHKey.All(t.Context())
	o.must(err)
	o.equal("keys", each(keys, func(k *hcloud.SSHKey) string { return k.Name }), "[work]")
	out, _ = o.hk(0, "cluster export shop")
	o.mentions(out, "mesh: 10.0.1.0/24", "init.yaml", "cx33")

	o.hk(0, "cluster delete shop --yes")
	o.equal("what is left", census(o.cloud), "[work]")
	o.hk(0, "ssh-key delete -n work")
	o.equal("what is left", census(o.cloud), "[]")
}

func TestHKReusesAKeyThatHetznerHasAndLeavesIt(t *testing.T) {
	o := newOperator(t)
	_, _, err := o.console.SSHKey.Create(t.Context(), hcloud.SSHKeyCreateOpts{Name: "office", PublicKey: o.keyPair(".ssh/id_rsa")})
	o.must(err)
	o.keyPair("other")

	out, _ := o.hk(0, "ssh-key add --name laptop")
	o.mentions(out, "id_rsa", "already, as office")
	o.stops("ssh-key add -n laptop --public-key-path other.pub", "exists already")
	o.stops("ssh-key add -n mixed --private-key-path other --public-key-path ~/.ssh/id_rsa.pub", "is not the public key of")
	o.stops("ssh-key add -n public --private-key-path other.pub", "is a public key")
	_, errOut := o.hk(2, "ssh-key add -n office --public-key-path other.pub")
	o.mentions(errOut, "another SSH key called")
	o.hk(0, "ssh-key delete -n laptop")
	o.equal("what is left", census(o.cloud), "[office]")
}

func TestHKWorksFromHetznerKubesFile(t *testing.T) {
	o := newOperator(t)
	o.dropToken()
	o.keyPair("old")
	o.write(".hetzner-kube/config.json", fmt.Appendf(nil, `{"active_context_name": "demo", "contexts": [{"name": "demo", "token": %q}],
		"ssh_keys": [{"name": "laptop", "private_key_path": "~/old", "public_key_path": "~/old.pub"}], "clusters": [{"name": "shop"}]}`, token))
	o.foreignServer("shop-master-01", nil)

	o.stops("cluster delete shop --yes", "cannot adopt")
	o.stops("cluster create -n shop -k laptop", "cannot adopt", "shop-master-01 is taken")
	out, _ := o.hk(0, "cluster create -n blog -k laptop --ha-enabled --dry-run")
	o.mentions(out, "blog-master-03", "blog-worker-01")
	o.equal("what there is", census(o.cloud), "[shop-master-01]")
}
