package scripts

import _ "embed" // for go:embed

var (
	// Backup makes a backup, both when hk asks for one and from a master's timer.
	Backup = volumes + backupVolumes + backup
	// RestoreVolume brings back a volume of one.
	RestoreVolume = volumes + restoreVolume
)

var (
	//go:embed backup.sh
	backup string
	//go:embed volumes.sh
	volumes string
	//go:embed backup-volumes.sh
	backupVolumes string
	//go:embed restore-volume.sh
	restoreVolume string
)
