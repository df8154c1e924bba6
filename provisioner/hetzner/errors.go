package hetzner

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

const (
	passingTries     = 8  // 16 s of pauses
	busyTries        = 20 // a minute
	rateLimitedTries = 60
)

func rateLimited(resp *hcloud.Response, err error) bool {
	return hcloud.IsError(err, hcloud.ErrorCodeRateLimitExceeded) || statusOf(resp) == http.StatusTooManyRequests
}

func statusOf(resp *hcloud.Response) int {
	if resp == nil || resp.Response == nil {
		return 0
	}
	return resp.StatusCode
}

// triesFor says how often a request that fails like this is sent in all.
func triesFor(resp *hcloud.Response, err error) int {
	switch {
	case hcloud.IsError(err, hcloud.ErrorCodeLocked, hcloud.ErrorCodeResourceInUse):
		return busyTries
	case soldOut(err):
		return 1
	case statusOf(resp) >= http.StatusInternalServerError, provisioner.BrokenLink(err), hcloud.IsError(err,
		hcloud.ErrorCodeConflict, hcloud.ErrorCodeBadGateway, hcloud.ErrorCodeTimeout,
		hcloud.ErrorCodeServerError, hcloud.ErrorCodeServiceError, hcloud.ErrorCodeMaintenance):
		return passingTries
	}
	return 1
}

// soldOut is true if a request or its action found no room in a location.
func soldOut(err error) bool {
	code := hcloud.ErrorCode("")
	if e, is := errors.AsType[hcloud.Error](err); is {
		code = e.Code
	} else if e, is := errors.AsType[hcloud.ActionError](err); is {
		code = hcloud.ErrorCode(e.Code)
	}
	return code == hcloud.ErrorCodeResourceUnavailable || code == hcloud.ErrorCodePlacementError
}

func actionFailed(err error) bool {
	_, is := errors.AsType[hcloud.ActionError](err)
	return is
}

// explain says what was tried and what to do about it.
func (a api) explain(what string, err error) error {
	err = redacted{err, a.token}
	e, _ := errors.AsType[hcloud.Error](err)
	switch e.Code {
	case hcloud.ErrorCodeUnauthorized:
		return provisioner.Refusef("%s: Hetzner does not accept the API token: %w; make one in the Hetzner Console, under Security > API tokens", what, err)
	case hcloud.ErrorCodeForbidden:
		return provisioner.Refusef("%s: the API token is read-only, or not allowed to do this: %w; hk needs one with Read & Write", what, err)
	case hcloud.ErrorCodeResourceLimitExceeded:
		return fmt.Errorf("%s: your Hetzner quota is used up: %w; ask for more in the Hetzner Console, under Limits, or delete something", what, err)
	case hcloud.ErrorCodeProtected:
		return fmt.Errorf("%s: %w; lift its protection in the Hetzner Console first", what, err)
	}
	if details, is := e.Details.(hcloud.ErrorDetailsInvalidInput); is {
		for _, field := range details.Fields {
			err = fmt.Errorf("%w; %s: %s", err, field.Name, strings.Join(field.Messages, ", "))
		}
	}
	return fmt.Errorf("%s: %w", what, redacted{err, a.token})
}

// redacted hides the token, which a proxy's or the API's message may repeat.
type redacted struct {
	cause error
	token string
}

func (r redacted) Error() string { return strings.ReplaceAll(r.cause.Error(), r.token, "[token]") }
func (r redacted) Unwrap() error { return r.cause }
