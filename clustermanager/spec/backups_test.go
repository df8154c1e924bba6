package spec

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"
)

func publicLine(key any) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(key)))))
}

func edKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(append(make([]byte, ed25519.SeedSize-1), seed))
}

func ecdsaLine() string {
	return publicLine(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).Public())
}

func TestScheduleGaps(t *testing.T) {
	const day = 24 * time.Hour
	for schedule, want := range map[Schedule][2]time.Duration{
		"":                   {},
		"daily":              {day, day},
		" weekly  UTC":       {7 * day, 7 * day},
		"monthly":            {28 * day, 31 * day},
		"quarterly":          {90 * day, 92 * day},
		"*:0/30":             {30 * time.Minute, 30 * time.Minute},
		"*:0/25":             {10 * time.Minute, 25 * time.Minute},
		"*:*:0/20":           {20 * time.Second, 20 * time.Second},
		"Mon..Fri 9..17/4:0": {4 * time.Hour, 64 * time.Hour},
		"sunday,Wed":         {3 * day, 4 * day},
		"*-*-31 03:00":       {31 * day, 61 * day},
		"*-02-29":            {1461 * day, 1461 * day},
	} {
		if shortest, longest := schedule.Gaps(); [2]time.Duration{shortest, longest} != want {
			t.Errorf("%q: got %s and %s, want %s", schedule, shortest, longest, want)
		}
	}
}

func TestOnCalendar(t *testing.T) {
	for schedule, want := range map[Schedule]string{
		"": "", "daily": "*-*-* 00:00:00", "sun,Mon..Tue  *:3/25 UTC": "Mon,Tue,Sun *-*-* *:03,28,53:00",
	} {
		equal(t, schedule.OnCalendar(), want)
	}
}

func TestSchedules(t *testing.T) {
	const shape = "write it as systemd does"
	judge(t, base+"backups: {schedule: %q}", []verdict{
		{"Sat *-1,7-1..7 3:15:30 UTC", ""},
		{"dayly", shape}, {" ", shape}, {"0 3 * * *", shape}, {"daily 03:00", shape}, {"Fri..Mon", shape},
		{"03:00 Europe/Berlin", shape}, {"2030-01-01", shape}, {"daily\nUnit=x", shape},
		{"24:00", "its hours"}, {"*:*/5", "its minutes"}, {"*:0/90", "its minutes"}, {"*:0/0", "its minutes"}, {"*-*-0", "its days"},
		{"*-02-30", "never comes"}, {"*:*:*", "1s apart"},
	})
}

func TestBackupSettings(t *testing.T) {
	identity := must(age.GenerateX25519Identity())
	judge(t, base+"backups: {%s}", []verdict{
		{"retention: 1", ""},
		{"retention: 0", "must be 1 or more"},
		{fmt.Sprintf("recipients: [%s, %s me]", identity.Recipient(), publicLine(edKey(1).Public())), ""},
		{"recipients: [age1typo]", "not an X25519 age recipient"},
		{"recipients: [~/.ssh/id.pub]", "not an age recipient"},
		{"recipients: [" + ecdsaLine() + "]", "age cannot use"},
	})
	judge(t, base+"backups: {s3: {accessKey: {fromEnv: A}, secretKey: {fromEnv: B}, %s}}", []verdict{
		{"endpoint: 'https://s3.test:9000/', bucket: abc, prefix: /hk/prod/, region: auto", ""},
		{"bucket: abc", "endpoint: is required"},
		{"endpoint: https://s3.test", "bucket: is required"},
		{"endpoint: https://s3.test/abc, bucket: abc", "must have no path"},
		{"endpoint: https://s3.test, bucket: abc, prefix: a/../b", "not a folder"},
		{"endpoint: https://s3.test, bucket: abc, region: 'a:b'", "not a region"},
		{"endpoint: http://s3.test, bucket: abc, ca: {fromEnv: C}", "needs an https:// endpoint"},
	})
	_, err := load(base + "backups: {s3: {endpoint: https://s3.test, bucket: abc}}")
	wantProblems(t, err, "accessKey: is required", "secretKey: is required")
}

func TestBackupValues(t *testing.T) {
	t.Setenv("A", "the-access-key")
	t.Setenv("B", "secret-key\n")
	c := mustLoad(t, base+`backups:
  schedule: "*:0/30"
  s3: {endpoint: https://s3.test, bucket: abc, prefix: hk/, accessKey: {fromEnv: A}, secretKey: {fromEnv: B}}`)
	roundTrips(t, c)
	s3, values := c.Backups.S3, must(c.ReadAll())
	equal(t, values.Secrets(), []string{"the-access-key", "secret-key"})
	equal(t, []any{values.Secret(s3.SecretKey), s3.Folder(), s3.SigningRegion(), c.Backups.Keep()}, []any{"secret-key", "hk", "us-east-1", 14})
}

func TestOperators(t *testing.T) {
	one, two := publicLine(edKey(1).Public()), ecdsaLine()
	operator := func(name, key string) string { return fmt.Sprintf("{name: %q, sshKeys: [%q]},", name, key) }
	judge(t, base+"operators: [%s]", []verdict{
		{operator("Ada", one), "is not a name"},
		{operator(strings.Repeat("a", 62), one), "is not a name"},
		{operator("ada", one) + operator("ada", two), "already used by operators[0]"},
		{operator("ada", one+" a") + operator("bob", one+" b"), "the same key as operators[0].sshKeys[0]"},
		{"{name: ada}", "needs at least one public key"},
		{operator("ada", "no-pty "+one), "options are not supported"},
		{operator("ada", one+"\n"+two), "one key, on one line"},
		{operator("ada", one[:40]), "not an SSH public key"},
	})
	c := mustLoad(t, base+"operators: ["+operator("ada@shop.test", " "+one+"\tada's laptop\n")+operator("bob", two)+"]")
	roundTrips(t, c)
	equal(t, c.OperatorKeys(), []string{one, two})
	equal(t, c.Operators[1].User(), "hk:bob")
}

func TestPrivateKeysAreNotRepeated(t *testing.T) {
	block := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(edKey(1), ""))))
	for _, key := range []string{block, must(age.GenerateX25519Identity()).String()} {
		for format, want := range map[string]string{
			"operators: [{name: ada, sshKeys: [%q]}]": "is a private key",
			"backups: {recipients: [%q]}":             "is a private key",
			"operators: [{name: ada, sshKeys: %q}]":   "list",
			"backups: {recipients: %q}":               "list",
		} {
			_, err := load(base + fmt.Sprintf(format, key))
			wantProblems(t, err, want)
			if strings.Contains(err.Error(), key[40:50]) {
				t.Errorf("the key is in: %v", err)
			}
		}
	}
}

func TestTheRegionComesFromTheEndpoint(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://s3.eu-central-1.amazonaws.com": "eu-central-1", "https://s3.amazonaws.com": "us-east-1", "https://s3.us-west-004.backblazeb2.com/": "us-west-004",
		"https://fsn1.your-objectstorage.com": "fsn1", "https://s3.fr-par.scw.cloud": "fr-par", "http://s3.eu-west-1.example.com:9000": "us-east-1",
	} {
		if got, named := (S3{Endpoint: endpoint}).SigningRegion(), (S3{Endpoint: endpoint, Region: "mine"}).SigningRegion(); got != want || named != "mine" {
			t.Errorf("%s: got %s and %s, want %s and mine", endpoint, got, named, want)
		}
	}
}
