package openstack

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/hk/hk/provisioner"
)

// cause looks behind a failed renewal of the token, which the library does not unwrap.
func cause(err error) error {
	if renewal, failed := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); failed {
		return renewal.ErrReauth
	}
	return err
}

// answer is the cloud's reply behind an error. Its status is zero if there was none.
func answer(err error) gophercloud.ErrUnexpectedResponseCode {
	reply, _ := errors.AsType[gophercloud.ErrUnexpectedResponseCode](cause(err))
	return reply
}

func isMissing(err error) bool { return answer(err).Actual == http.StatusNotFound }

func unlessMissing(err error) error {
	if isMissing(err) {
		return nil
	}
	return err
}

// overQuota knows the words, since Nova and Octavia say it with 403, Neutron with 409 and Cinder with 413.
func overQuota(err error) bool {
	reply := answer(err)
	return reply.Actual >= 400 && reply.Actual < 500 && reply.Actual != http.StatusTooManyRequests && quotaWords.Match(reply.Body)
}

var quotaWords = regexp.MustCompile(`(?i)quota|LimitExceeded`)

// passes reports whether another try may work. A conflict is with something that is busy, or still in use.
func passes(err error) bool {
	switch status := answer(err).Actual; {
	case overQuota(err), status == http.StatusNotImplemented:
		return false
	case status != 0:
		return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusConflict
	}
	return provisioner.BrokenLink(cause(err))
}

func retryAfter(err error) time.Duration {
	seconds, _ := strconv.Atoi(answer(err).ResponseHeader.Get("Retry-After"))
	return time.Duration(min(seconds, 60)) * time.Second
}

// Every service wraps its message in another way.
var messagePattern = regexp.MustCompile(`"(?:message|faultstring)"\s*:\s*("(?:[^"\\]|\\.)*")`)

// explained has hk's words for an error, and keeps it for errors.As.
type explained struct {
	text  string
	cause error
}

func (e explained) Error() string { return e.text }

func (e explained) Unwrap() error { return e.cause }

// explain says what was tried and what to do about it, without a secret that the cloud may have repeated.
func (a *api) explain(what string, err error) error {
	reply, text := answer(err), cause(err).Error()
	if reply.Actual != 0 {
		text = http.StatusText(reply.Actual)
		if m := messagePattern.FindSubmatch(reply.Body); m != nil {
			_ = json.Unmarshal(m[1], &text)
		}
	}
	for _, secret := range []string{a.account.Auth.Password, a.account.Auth.ApplicationCredentialSecret, a.account.Auth.TokenID} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	err = explained{fmt.Sprintf("%.400s", strings.TrimSuffix(strings.Join(strings.Fields(text), " "), ".")), err}
	switch {
	case overQuota(err):
		return fmt.Errorf("%s: your OpenStack quota is used up: %w; ask the cloud's operator for more, or delete something", what, err)
	case reply.Actual == http.StatusUnauthorized:
		return provisioner.Refusef("%s: OpenStack does not accept the credentials: %w; check the user, secret, domain and project", what, err)
	case reply.Actual == http.StatusForbidden:
		return provisioner.Refusef("%s: the credentials are not allowed to do this: %w; hk needs the member role", what, err)
	case reply.Actual == http.StatusNotAcceptable:
		return provisioner.Refusef("%s: %w; hk needs Nova's microversion %s", what, err, microversion)
	}
	return fmt.Errorf("%s: %w", what, err)
}
