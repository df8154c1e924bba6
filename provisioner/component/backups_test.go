package component

import (
	"net/netip"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/provisioner/node"
)

func secondMaster() Node {
	var members []Member
	for i, name := range []string{"a", "b", "c"} {
		members = append(members, Member{name, netip.AddrFrom4([4]byte{10, 240, 0, byte(i + 1)})})
	}
	return Node{Cluster: &Cluster{Name: "shop", ID: "abc", Masters: members, Etcd: members}, Facts: &node.Facts{}, Name: "b", IsMaster: true}
}

func TestScheduledBackups(t *testing.T) {
	b := Backups{
		Recipients: []string{"age1one", "age1two"}, Schedule: "daily\nUnit=%n", ShortestGap: 30 * time.Second, Retention: 3,
		S3: &S3{Endpoint: "https://s3.test/", Region: "r", Bucket: "abc", Prefix: `a"$b`, AccessKey: "id", SecretKey: "hush\"\n\\", CA: []byte("pem")},
	}
	files := map[string]string{}
	for _, file := range b.Component(secondMaster()).Files {
		files[path.Base(file.Path)] = string(file.Content)
		if strings.Contains(string(file.Content), "hush") && (!file.Secret || file.Mode != 0o600) {
			t.Errorf("%s gives the secret key away", file.Path)
		}
	}
	for name, lines := range map[string][]string{
		"backup.env": {
			`cluster="shop"`, `rank="1"`, `turn="10"`, `retention="3"`, `bucket="https://s3.test/abc"`, `prefix="a\"\$b/"`,
			`endpoints="https://10.240.0.2:2379 https://10.240.0.3:2379 https://10.240.0.1:2379"`,
		},
		"curl.conf":       {`user = "id:hush\"\n\\"`, `cacert = "/etc/hk/backup/s3-ca.crt"`},
		"hk-backup.timer": {"OnCalendar=daily Unit=%%n UTC"},
		"recipients":      b.Recipients,
	} {
		for _, line := range lines {
			if !slices.Contains(strings.Split(files[name], "\n"), line) {
				t.Errorf("%s lacks the line %s:\n%s", name, line, files[name])
			}
		}
	}
}

func TestBackupsOnDemandNeedOnlyPackages(t *testing.T) {
	b := Backups{Recipients: []string{"age1one"}, Retention: 3, S3: &S3{SecretKey: "hush"}}
	if c := b.Component(secondMaster()); len(c.Files)+len(c.Units) > 0 || !slices.Contains(c.Packages, "age") {
		t.Errorf("got %+v", c)
	}
	if s := b.Script(secondMaster()); s.Vars["retention"] != "" || !slices.Equal(s.Args, b.Recipients) {
		t.Errorf("got %v and %q", s.Vars, s.Args)
	}
}
