package clustermanager

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"filippo.io/age"
	"filippo.io/age/agessh"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
)

// backUp makes a real backup file. Its snapshot is an index into world.snapshots.
func (s *script) backUp() error {
	if s.Vars["trial"] != "" {
		return map[bool]error{true: errors.New("HTTP 404 NoSuchBucket")}[s.bucketDown || strings.HasSuffix(s.Vars["bucket"], "/missing")]
	}
	if !s.m.packages["age"] || s.m.downloads[s.Vars["programs"]] == "" || s.m.read(etcdFolder+"apiserver.crt") == "" {
		return errors.New("age, etcdctl or the certificate for etcd is missing")
	}
	endpoints := addresses(s.Vars["endpoints"], "2379")
	from := s.find(func(m *machine) bool { return slices.Contains(endpoints, m.mesh) && s.m.reaches(m) && s.etcdServes(m) })
	if from == nil {
		return errors.New("no etcd member gave a snapshot")
	}
	database := []byte(strconv.Itoa(len(s.snapshots)))
	sum := sha256.Sum256(database)
	s.snapshots = append(slices.Clip(s.snapshots), s.objects.clone())

	members := map[string][]byte{"state.json": []byte(s.m.read(cluster.SharedState)), "etcd.snapshot": append(database, sum[:]...)}
	for path, f := range s.m.files {
		if name, ok := strings.CutPrefix(path, pki.Folder); ok {
			members["pki/"+name] = []byte(f.content)
		}
	}
	now := time.Now().UTC().Truncate(time.Second)
	sealed, err := seal(backup.Manifest{
		Format: 1, Cluster: s.Vars["cluster"], ID: s.Vars["id"], Time: now, Kubernetes: s.Vars["kubernetes"], Etcd: from.etcd,
	}, members, s.Args)
	if err != nil {
		return err
	}
	path := "/var/lib/hk/outgoing/" + s.Vars["cluster"] + now.Format("-20060102T150405Z.hkbackup")
	s.m.write(path, string(sealed), 0o644)
	fmt.Fprintln(&s.out, path)
	return s.done("makes a backup")
}

// seal packs and encrypts a backup.
func seal(manifest backup.Manifest, members map[string][]byte, keys []string) ([]byte, error) {
	var recipients []age.Recipient
	for _, key := range keys {
		recipient, err := agessh.ParseRecipient(key)
		if err != nil {
			return nil, err
		}
		recipients = append(recipients, recipient)
	}
	var out bytes.Buffer
	encrypted, err := age.Encrypt(&out, recipients...)
	if err != nil {
		return nil, err
	}
	zipped := gzip.NewWriter(encrypted)
	archive := tar.NewWriter(zipped)
	add := func(name string, content []byte) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, _ = archive.Write(content) // Close reports it
	}
	manifest.SHA256 = map[string]string{}
	for name, content := range members {
		manifest.SHA256[name] = node.Sum(content)
	}
	text, _ := json.Marshal(manifest)
	add("manifest.json", text)
	for name, content := range members {
		add(name, content)
	}
	err = errors.Join(err, archive.Close(), zipped.Close(), encrypted.Close())
	return out.Bytes(), err
}

// largeFiles has none that takes more than one part.
func (s *script) largeFiles() error {
	f, exists := s.m.files[s.Args[1]]
	switch {
	case s.Args[0] == "remove":
		delete(s.m.files, s.Args[1])
		return s.done("removes a file")
	case s.Args[0] != "part" || s.Args[2] != "0":
		s.t.Errorf("the simulator has no model of files %v", s.Args)
		return errors.ErrUnsupported
	case !exists:
		return fs.ErrNotExist
	}
	s.out.WriteString(base64.StdEncoding.EncodeToString([]byte(f.content)))
	return nil
}

// backups opens those that the operators have in their stores.
func (s *sim) backups() (all []*backup.Backup) {
	keys := backup.LoadKeys([]string{s.operators[0].env().OwnKeyPath()}, nil)
	for _, hk := range s.operators {
		entries, err := hk.env().OwnBackups(shop).List(s.t.Context(), shop)
		s.must(err)
		for _, entry := range entries {
			opened, err := backup.Open(s.t.Context(), hk.env().OwnBackups(shop), entry.Name, keys)
			s.must(err)
			all = append(all, opened)
		}
	}
	return all
}
