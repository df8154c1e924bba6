package component

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/scripts"
)

const (
	// BackupsName is the name of a master's component for backups.
	BackupsName = "backups"
	// LastBackup holds "UNIXTIME NAME" of the latest scheduled backup that a master knows of.
	LastBackup = "/var/lib/hk/last-backup"
	// KeptBackups is where a master keeps scheduled backups when there is no bucket.
	KeptBackups = "/var/lib/hk/backups"

	backupFolder = "/etc/hk/backup/"
	s3CA         = backupFolder + "s3-ca.crt"
	// longestTurn lets a large backup finish before the next master looks for it.
	longestTurn = 5 * time.Minute
)

// Backups says how masters back the cluster up.
type Backups struct {
	// Recipients are the public keys that a backup is encrypted to.
	Recipients []string
	// Schedule is an OnCalendar expression without a time zone, or empty for none.
	// ShortestGap is the least time between two of its ticks.
	Schedule    string
	ShortestGap time.Duration
	// Retention is how many scheduled backups are kept: one at least.
	Retention int
	// S3 is nil where each master keeps its own.
	S3 *S3
	// Volumes puts the local ones in each backup. RestoresVolumes says that some wait to be brought back.
	Volumes, RestoresVolumes bool
}

// S3 is a place in S3-compatible storage, which is addressed by path.
type S3 struct {
	// Endpoint is a URL without a path.
	Endpoint, Region, Bucket string
	// Prefix is a folder in the bucket, without a slash at either end.
	Prefix               string
	AccessKey, SecretKey string
	// SessionToken goes with temporary keys.
	SessionToken string
	// CA replaces the system's certificates.
	CA []byte
}

// Key returns the key of the object that has the given name.
func (s S3) Key(name string) string { return strings.TrimPrefix(s.Prefix+"/"+name, "/") }

func (s S3) url() string { return strings.TrimSuffix(s.Endpoint, "/") + "/" + s.Bucket }

// Script makes one backup on a master, and prints the path of the file. Any user
// can read that file. A later such run removes it once it is an hour old.
func (b Backups) Script(n Node) node.Script {
	return node.Script{Text: scripts.Backup, Job: "backup", Vars: b.withVolumes(n.backupSource()), Args: b.Recipients}
}

// Trial writes, lists and deletes in the bucket, and leaves the master as it is.
func (b Backups) Trial(n Node) node.Script {
	vars, bare := n.backupSource(), *b.S3
	bare.CA = nil
	vars["bucket"], vars["prefix"], vars["trial"], vars["trial_ca"] = b.S3.url(), b.S3.Key(""), string(bare.curlFiles()[0].Content), string(b.S3.CA)
	return node.Script{Text: scripts.Backup, Job: "bucket", Vars: vars}
}

// Component is what a master needs for Script, and for the schedule if there is one.
func (b Backups) Component(n Node) node.Component {
	c := node.Component{Name: BackupsName, Packages: n.packages().Backups, Tools: []release.File{n.Versions.EtcdFile(n.Arch)}}
	// A master keeps what it was given for one backup with volumes.
	if restic := n.packages().Volumes; b.Volumes || b.RestoresVolumes || n.Facts.Packages[restic[0]] {
		c.Packages = slices.Concat(c.Packages, restic)
	}
	if b.Schedule == "" {
		return c
	}
	// A line break would start another setting, and % a specifier.
	calendar := strings.ReplaceAll(strings.Join(strings.Fields(b.Schedule), " "), "%", "%%")
	c.Files = []node.File{
		{Path: backupFolder + "backup.sh", Content: []byte("#!/bin/bash\nset -euo pipefail\n" + scripts.Library + scripts.Backup), Mode: 0o700},
		{Path: backupFolder + "backup.env", Content: b.environment(n)},
		{Path: backupFolder + "recipients", Content: []byte(strings.Join(b.Recipients, "\n") + "\n")},
		{Path: "/etc/systemd/system/hk-backup.service", Content: render("hk-backup.service", b)},
		{Path: "/etc/systemd/system/hk-backup.timer", Content: render("hk-backup.timer", calendar)},
	}
	if b.S3 != nil {
		c.Files = append(c.Files, b.S3.curlFiles()...)
	}
	if b.S3 != nil && b.Volumes {
		c.Files = append(c.Files, b.S3.resticFile())
	}
	c.Units, c.Activate = []string{"hk-backup.timer"}, scripts.ActivateRestart
	return c
}

// backupSource says what is backed up. A master asks its own member first.
func (n Node) backupSource() map[string]string {
	endpoints := n.etcdEndpoints()
	if own := slices.IndexFunc(n.Etcd, n.isSelf); own > 0 {
		endpoints = slices.Concat(endpoints[own:], endpoints[:own])
	}
	return map[string]string{
		"cluster": n.Cluster.Name, "id": n.ID, "kubernetes": n.Versions.Kubernetes, "endpoints": strings.Join(endpoints, " "),
		"programs": n.Versions.EtcdFile(n.Arch).Folder(),
	}
}

func (n Node) isSelf(m Member) bool { return m.Name == n.Name }

// environment returns the script's variables as a systemd EnvironmentFile.
func (b Backups) environment(n Node) []byte {
	vars := b.withVolumes(n.backupSource())
	vars["retention"] = strconv.Itoa(max(b.Retention, 1))
	if b.S3 != nil {
		// Every master's turn ends before the next tick.
		turn := min(b.ShortestGap/time.Duration(max(len(n.Masters), 1)), longestTurn)
		vars["turn"] = strconv.Itoa(int(turn.Seconds()))
		vars["rank"] = strconv.Itoa(max(slices.IndexFunc(n.Masters, n.isSelf), 0))
		vars["bucket"], vars["prefix"] = b.S3.url(), b.S3.Key("")
	}
	return environmentFile(vars)
}

// IsOn reports whether a master has these very settings.
func (s S3) IsOn(facts *node.Facts) bool {
	return len(node.Component{Name: BackupsName, Files: s.curlFiles()}.Compare(facts).Write) == 0
}

// curlFiles keep the credentials off curl's command line. They name the bucket for IsOn.
func (s S3) curlFiles() []node.File {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	config := node.File{Path: backupFolder + "curl.conf", Mode: 0o600, Secret: true}
	config.Content = fmt.Appendf(nil, "# For %q\naws-sigv4 = \"aws:amz:%s:s3\"\nuser = \"%s\"\n",
		s.url()+"/"+s.Prefix, escape.Replace(s.Region), escape.Replace(s.AccessKey+":"+s.SecretKey))
	if s.SessionToken != "" {
		config.Content = fmt.Appendf(config.Content, "header = \"x-amz-security-token: %s\"\n", escape.Replace(s.SessionToken))
	}
	if len(s.CA) == 0 {
		return []node.File{config}
	}
	ca := node.File{Path: s3CA, Content: s.CA}
	config.Content = fmt.Appendf(config.Content, "cacert = \"%s\"\n", ca.Path)
	return []node.File{config, ca}
}
