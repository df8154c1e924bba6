// Package knot has the files of a Knot DNS server, which holds one zone that one key may update.
package knot

import "fmt"

// The zone, its name server, and the key.
const (
	Zone       = "example.test"
	NameServer = "ns." + Zone
	KeyName    = "hk-key"
	Secret     = "Y2FuYXJ5LXNlY3JldC1vZi10aGUtbGFiLXpvbmUhISE="
)

// ZoneFile is to be saved as zone, in the server's folder.
const ZoneFile = `$ORIGIN ` + Zone + `.
@ 60 SOA ns hostmaster 1 3600 600 86400 5
@ 60 NS ns
ns 60 A 192.0.2.53
`

// Config returns knot.conf for a server that listens at ADDRESS@PORT, and keeps all its files in one folder.
func Config(listen, folder string) string {
	return fmt.Sprintf(`server:
  listen: %[1]s
  rundir: %[2]s
database:
  storage: %[2]s
key:
  - id: %[3]s
    algorithm: hmac-sha256
    secret: %[4]s
acl:
  - id: update
    key: %[3]s
    action: update
zone:
  - domain: %[5]s
    file: %[2]s/zone
    acl: update
`, listen, folder, KeyName, Secret, Zone)
}
