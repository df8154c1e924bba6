package hetznerapi

import (
	"net/http"
	"strconv"
	"time"
)

const rateLimit = 3600

// allowance is a project's rate limit. Each request costs a second, so the one
// thing to remember is when it will have recovered in full.
type allowance struct{ full time.Time }

func (a *allowance) spend(at time.Time, header http.Header) bool {
	if a.full.Before(at) {
		a.full = at
	}
	remaining := int((rateLimit*time.Second - a.full.Sub(at)) / time.Second)
	allowed := remaining > 0
	if allowed {
		remaining--
		a.full = a.full.Add(time.Second)
	}
	header.Set("RateLimit-Limit", strconv.Itoa(rateLimit))
	header.Set("RateLimit-Remaining", strconv.Itoa(remaining))
	header.Set("RateLimit-Reset", strconv.FormatInt(a.full.Unix(), 10))
	return allowed
}
