package scripts

import _ "embed" // for go:embed

// Backup makes a backup, both when hk asks for one and from a master's timer.
//
//go:embed backup.sh
var Backup string
