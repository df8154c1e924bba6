package cloud

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"
)

const (
	createSix = "cluster create shop --ha -w 3 --phase infrastructure"
	createOne = "cluster create shop -w 0 --phase infrastructure"
)

func TestHKSaysWhatIsBilledWhenTheQuotaEnds(t *testing.T) {
	for _, then := range []string{"resume", "delete"} {
		t.Run(then, func(t *testing.T) {
			o := newOperator(t)
			o.must(o.lab.SetServerQuota(t.Context(), 3))
			_, errOut := o.hk(1, createSix)
			o.mentions(errOut, "quota is used up", "billed: 3 servers, 10.47 EUR a month", "resume: hk cluster apply shop", "log:")
			o.equal("servers", len(o.servers()), 3)

			if then == "resume" {
				o.must(o.lab.Reset(t.Context()))
				o.hk(0, createSix)
				o.equal("servers", len(o.servers()), 6)
			}
			_, errOut = o.hk(2, "cluster delete shop")
			o.mentions(errOut, "--yes")
			o.hk(0, "cluster delete shop --yes")
			o.equal("what is left", census(o.cloud), "[]")
			o.hasNoCluster()
		})
	}
}

func TestHKLeavesAStrangersServerOfTheSameName(t *testing.T) {
	o := newOperator(t)
	o.foreignServer("shop-worker-02", nil)
	o.stops(createSix, "shop-worker-02 is taken")
}

func TestHKListsWhatStaysBilledAndDeletesNoVolume(t *testing.T) {
	o := newOperator(t)
	o.hk(0, createOne)
	server := o.servers()[0]
	_, _, err := o.console.Volume.Create(t.Context(), hcloud.VolumeCreateOpts{Name: "pvc-1", Size: 10, Server: server})
	o.must(err)
	_, _, err = o.console.LoadBalancer.Create(t.Context(), hcloud.LoadBalancerCreateOpts{
		Name: "service", LoadBalancerType: &hcloud.LoadBalancerType{Name: "lb11"},
		Targets: []hcloud.LoadBalancerCreateOptsTarget{{Type: "server", Server: hcloud.LoadBalancerCreateOptsTargetServer{Server: server}}},
	})
	o.must(err)

	_, errOut := o.hk(0, "cluster delete shop --yes")
	o.mentions(errOut, "the volume pvc-1", "the load balancer service", "still billed")
	volumes, err := o.console.Volume.All(t.Context())
	o.must(err)
	balancers, err := o.console.LoadBalancer.All(t.Context())
	o.must(err)
	o.equal("servers, volumes and load balancers", []int{len(o.servers()), len(volumes), len(balancers)}, "[0 1 1]")
}

func TestHKKeepsTheTokenOutOfUserDataAndItsFiles(t *testing.T) {
	o := newOperator(t)
	o.hk(0, createOne+" -v")
	data, err := o.lab.UserData(t.Context(), "shop-master-01")
	o.must(err)
	o.mentions(data, "ed25519_public")
	o.equal("the token in user data", strings.Contains(data, token), false)
	var read []string
	o.must(filepath.WalkDir(o.home, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		read = append(read, path)
		o.equal("the token in "+path, strings.Contains(string(content), token), false)
		return err
	}))
	o.mentions(strings.Join(read, " "), "state.json", ".log")
}

func TestHKSettlesTheKeyBeforeAnyOrder(t *testing.T) {
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "", []byte("passphrase"))
	if err != nil {
		t.Fatal(err)
	}
	for want, content := range map[string][]byte{
		"is not a private key": []byte("garbage"),
		"is a public key":      []byte(authorizedKey("operator") + " me@laptop\n"),
		"is encrypted":         pem.EncodeToMemory(locked),
	} {
		t.Run(want, func(t *testing.T) {
			o := newOperator(t)
			o.write("named", content)
			o.stops(createOne+" --ssh-private-key named", "named", want)
			// A usual key that cannot be used is no reason to make a new one.
			o.write(".ssh/id_ed25519", content)
			o.stops(createOne, "id_ed25519", want)
		})
	}
	t.Run("absent", func(t *testing.T) {
		newOperator(t).stops(createOne+" --ssh-private-key absent", "absent does not exist")
	})
}

func TestHKNeedsNothingButAToken(t *testing.T) {
	o := newOperator(t)
	const create = "cluster create --ha --isolated-etcd --phase infrastructure -o json"
	out, _ := o.hk(0, create)
	o.mentions(out, "Keep a copy of the SSH key")
	for line := range strings.Lines(out) {
		var event struct{ Time, Status string }
		if err := json.Unmarshal([]byte(line), &event); err != nil || event.Time == "" || event.Status == "" {
			t.Errorf("%q is no event: %v", line, err)
		}
	}
	serverIDs := func() []int64 { return each(o.servers(), func(s *hcloud.Server) int64 { return s.ID }) }
	first := serverIDs()
	o.equal("servers", len(first), 7)
	o.hk(0, create)
	o.equal("servers after the same command again", serverIDs(), first)
}
