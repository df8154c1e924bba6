package clustermanager

import (
	"os"
	"regexp"
	"strings"

	"github.com/hk/hk/clustermanager/backup"
)

const backupSuffix = ".hkbackup"

var backupNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:+-]{0,199}$`)

// NamedBackup returns the path that a backup of that name has in hk's own store.
func (m *Manager) NamedBackup(cluster, name string) (string, error) {
	if !backupNamePattern.MatchString(name) {
		return "", refusef("%q is no name for a backup: use letters, digits and _.:+-, and start with a letter or digit", name)
	}
	return m.ownBackups(cluster).Path(strings.TrimSuffix(name, backupSuffix) + backupSuffix), nil
}

// namedBackups returns those in hk's own store that have no time in their name.
func (m *Manager) namedBackups(cluster string) []Backup {
	store := m.ownBackups(cluster)
	files, _ := os.ReadDir(store.Path(".")) // the store's List reports that
	var named []Backup
	for _, file := range files {
		_, timed := backup.TimeOf(cluster, file.Name())
		if info, err := file.Info(); err == nil && !timed && !file.IsDir() && strings.HasSuffix(file.Name(), backupSuffix) {
			named = append(named, Backup{backup.Entry{Name: file.Name(), Time: info.ModTime().UTC(), Size: info.Size()}, store.Path(file.Name())})
		}
	}
	return named
}
