package ops

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
)

// authenticate refuses a backup that was not made with the cluster's root secrets. Every backup holds
// those, age lets nobody change a part of a file, and a forger cannot know them. known is nil without a state.
func authenticate(from *steps.Source, known *state.State, trust string) (warnings []string, err error) {
	if named, timed := backup.TimeOf(from.Cluster, from.Name); timed && !named.Equal(from.Time) {
		warnings = append(warnings, fmt.Sprintf("%s was made at %s, which is not the time in its name", from.Name, from.Time.UTC().Format(time.RFC3339)))
	}
	fingerprint := state.Fingerprint(from.Authority())
	switch trust = strings.ToLower(strings.TrimSpace(trust)); {
	case trust != "" && trust != fingerprint:
		return nil, fmt.Errorf("%s does not have the fingerprint of --trust, so it is forged, or from the other side of a rotation", from.Place())
	case trust != "", known != nil && known.Authority == from.Authority():
	case known != nil && slices.Contains(known.FormerAuthorities, from.Authority()):
		warnings = append(warnings, from.Name+" holds keys that have been rotated since, so whoever had those could have made it")
	case known != nil:
		return nil, fmt.Errorf("%s does not hold this cluster's keys, so someone may have forged it. If you know that it is yours, and from before a rotation that an older hk made, pass --trust %s", from.Place(), fingerprint)
	case backup.IsS3(from.Place()):
		return nil, fmt.Errorf("hk has no state to check %s against, and anyone who can write to the bucket could have made it. Its fingerprint is %s: if that is the one that hk cluster status showed, pass it with --trust", from.Place(), fingerprint)
	default:
		warnings = append(warnings, fmt.Sprintf("hk has no state to check %s against: its fingerprint is %s", from.Name, fingerprint))
	}
	return warnings, nil
}
