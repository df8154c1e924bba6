package desired

import (
	"slices"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
)

// Recipients returns the keys that backups are encrypted to, and a sentence on each that cannot be used.
func Recipients(s *state.State) (usable, skipped []string, err error) {
	return backup.Recipients(slices.Concat(s.Keys(), s.Spec.Backups.Recipients)...)
}

// Bucket returns where in S3 backups go, or nil.
func Bucket(b spec.Backups, values spec.Values) *component.S3 {
	if b.S3.Endpoint == "" {
		return nil
	}
	return &component.S3{
		Endpoint: b.S3.Endpoint, Region: b.S3.SigningRegion(), Bucket: b.S3.Bucket, Prefix: b.S3.Folder(),
		AccessKey: values.Secret(b.S3.AccessKey), SecretKey: values.Secret(b.S3.SecretKey), SessionToken: values.Secret(b.S3.SessionToken), CA: values.Content(b.S3.CA),
	}
}

func backups(s *state.State, values spec.Values) component.Backups {
	settings := s.Spec.Backups
	b := component.Backups{Retention: settings.Keep(), S3: Bucket(settings, values), Volumes: settings.Volumes, RestoresVolumes: s.Restore.HasVolumes()}
	b.Recipients, _, _ = Recipients(s) // checkSafety refuses a schedule without any
	if settings.Schedule != "" {
		b.Schedule = settings.Schedule.OnCalendar()
		b.ShortestGap, _ = settings.Schedule.Gaps()
	}
	return b
}
