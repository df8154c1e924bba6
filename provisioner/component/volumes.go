package component

import (
	"maps"
	"strconv"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// VolumeHelperImage is that of the pods through which masters read and write local volumes.
const VolumeHelperImage = "docker.io/library/busybox:1.37.0"

func (b Backups) withVolumes(vars map[string]string) map[string]string {
	if b.Volumes {
		vars["volumes"], vars["helper_image"] = "yes", VolumeHelperImage
	}
	return vars
}

func (s S3) resticVars() map[string]string {
	return map[string]string{"AWS_ACCESS_KEY_ID": s.AccessKey, "AWS_SECRET_ACCESS_KEY": s.SecretKey, "AWS_SESSION_TOKEN": s.SessionToken, "AWS_DEFAULT_REGION": s.Region}
}

func (s S3) resticFile() node.File {
	vars := s.resticVars()
	if len(s.CA) > 0 {
		vars["s3_ca"] = s3CA
	}
	return node.File{Path: backupFolder + "restic.env", Content: environmentFile(vars), Mode: 0o600, Secret: true}
}

// A VolumeRestore brings one volume back from a restic repository.
type VolumeRestore struct {
	// Repository is empty for the one that OpenRepository unpacked.
	Repository, Password, Snapshot string
	Volume, Node, Path             string
	// Attempt names the restore, and the folder in which it sets aside what it replaces.
	Attempt string
	// OnlyLost leaves a folder that holds anything as it is.
	OnlyLost bool
	// InUse says that pods have the volume, and Size is its bytes.
	InUse bool
	Size  int64
}

// RestoreVolume returns the script by which a master does that. It prints something only if it did.
func (b Backups) RestoreVolume(r VolumeRestore) node.Script {
	vars := map[string]string{
		"repository": r.Repository, "password": r.Password, "snapshot": r.Snapshot, "file": r.Volume + ".tar",
		"node": r.Node, "path": r.Path, "attempt": r.Attempt, "helper_image": VolumeHelperImage,
		"only_lost": strconv.FormatBool(r.OnlyLost), "in_use": strconv.FormatBool(r.InUse), "size": strconv.FormatInt(r.Size, 10),
	}
	if r.Repository != "" && b.S3 != nil {
		maps.Copy(vars, b.S3.resticVars())
		vars["ca"] = string(b.S3.CA)
	}
	return node.Script{Text: scripts.RestoreVolume, Job: "volume", Args: []string{"restore"}, Vars: vars}
}

// OpenRepository returns the script by which a master unpacks the one that was in a backup.
func OpenRepository(staged string) node.Script {
	return node.Script{Text: scripts.RestoreVolume, Job: "volume", Args: []string{"open"}, Vars: map[string]string{"staged": staged}}
}

// CloseRepository returns the script that removes it again.
func CloseRepository() node.Script {
	return node.Script{Text: scripts.RestoreVolume, Job: "volume", Args: []string{"close"}}
}
