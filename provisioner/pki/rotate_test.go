package pki_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/hk/hk/provisioner/pki"
)

// stages returns the Authority before a rotation, and after each of its three steps.
func stages(t *testing.T, first *pki.Authority, secret pki.Secret) []*pki.Authority {
	t.Helper()
	all := []*pki.Authority{first}
	for _, step := range []func(pki.Authority, pki.Secret) (*pki.Authority, error){pki.Authority.Introduce, pki.Authority.Switch, pki.Authority.Retire} {
		next, err := step(*all[len(all)-1], secret)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, next)
	}
	return all
}

// checkAccepts tests who accepts what is made at each stage: its neighbours do,
// the first knows nothing of the new secret, and the last nothing of the old.
func checkAccepts(t *testing.T, all []*pki.Authority, accepts func(judge, maker *pki.Authority) bool) {
	t.Helper()
	for judge, want := range [][]bool{{true, true, false, false}, {true, true, true, true}, {true, true, true, true}, {false, false, true, true}} {
		for maker := range all {
			if got := accepts(all[judge], all[maker]); got != want[maker] {
				t.Errorf("stage %d accepts what stage %d makes: %t", judge, maker, got)
			}
		}
	}
}

func content(a *pki.Authority, name string) []byte {
	files := a.Files()
	return *files[slices.IndexFunc(files, func(f pki.File) bool { return f.Name == name })].Content
}

func TestEveryCAIsRotated(t *testing.T) {
	all := stages(t, newAuthority(t), pki.CAs)
	for _, name := range []string{"ca", "etcd-ca", "front-proxy-ca"} {
		t.Run(name, func(t *testing.T) {
			pair := func(a *pki.Authority) pki.Pair {
				return pki.Pair{Cert: content(a, name+".crt"), Key: content(a, name+".key")}
			}
			checkAccepts(t, all, func(judge, maker *pki.Authority) bool {
				return trusted(issue(t, pair(maker), pki.Subject{Name: "a", Lifetime: time.Hour}), pair(judge), x509.ExtKeyUsageClientAuth, 0)
			})
		})
	}
}

func TestTheBridgeLeadsToEveryEarlierCA(t *testing.T) {
	first := newAuthority(t)
	second := stages(t, first, pki.CAs)[3]
	third := stages(t, second, pki.CAs)[3]
	serving := issue(t, third.Kubernetes, pki.Subject{Name: "api", Addresses: []netip.Addr{netip.IPv6Loopback()}, Lifetime: time.Hour})
	leads := func(cert *x509.Certificate, to *pki.Authority) bool {
		options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
		options.Roots.AppendCertsFromPEM(to.Kubernetes.Cert)
		options.Intermediates.AppendCertsFromPEM(content(third, "bridge.crt"))
		_, err := cert.Verify(options)
		return err == nil
	}
	for i, a := range []*pki.Authority{first, second, third} {
		if !leads(serving, a) {
			t.Errorf("a pod that read CA %d does not believe the API server", i+1)
		}
	}
	if leads(issue(t, second.Kubernetes, pki.Subject{Name: "former", Lifetime: time.Hour}), third) {
		t.Error("the bridge lets a certificate of an earlier CA in")
	}
}

func TestARotationChangesOnlyItsOwnFiles(t *testing.T) {
	first := newAuthority(t)
	digest := first.Digest()
	for secret, want := range map[pki.Secret][]string{
		pki.CAs:               {"bridge.crt", "ca.crt", "ca.key", "etcd-ca.crt", "etcd-ca.key", "front-proxy-ca.crt", "front-proxy-ca.key"},
		pki.ServiceAccountKey: {"sa.key", "sa.pub"},
		pki.EncryptionKey:     {"encryption.yaml"},
	} {
		var changed []string
		for _, file := range stages(t, first, secret)[3].Files() {
			if !bytes.Equal(*file.Content, content(first, file.Name)) {
				changed = append(changed, file.Name)
			}
		}
		if !slices.Equal(changed, want) || first.Digest() != digest {
			t.Errorf("rotating the %s changed %v, want %v and the first Authority as it was", secret, changed, want)
		}
	}
}

// Between two stages, hk has only the files, whose digest a master takes in a shell's order.
func TestARotationGoesOnFromTheFiles(t *testing.T) {
	introduced, read := stages(t, newAuthority(t), pki.CAs)[1], &pki.Authority{}
	var names []string
	for _, file := range read.Files() {
		*file.Content, names = content(introduced, file.Name), append(names, file.Name)
	}
	if !slices.IsSorted(names) || read.Digest() != introduced.Digest() {
		t.Errorf("the files %v are out of order, or have another digest", names)
	}
	switched, err := read.Switch(pki.CAs)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := tls.X509KeyPair(switched.Etcd.Cert, switched.Etcd.Key); err != nil {
		t.Errorf("the new CA lacks its key: %v", err)
	}
	if _, err := switched.Switch(pki.CAs); err == nil {
		t.Error("it switched again, though nothing was introduced")
	}
}
