package provisioner

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// ErrRefused marks an error that the user's input or account caused, and that
// no retry can repair: a wrong token, an unknown type, a name that is taken.
var ErrRefused = errors.New("refused")

// These mark errors that pass in time, or that another type or location may not meet.
var (
	ErrSoldOut     = errors.New("sold out")
	ErrQuota       = errors.New("the quota is used up")
	ErrRateLimited = errors.New("the rate limit is used up")
)

// Mark makes errors.Is find mark in err, and keeps its text.
func Mark(err, mark error) error {
	if err == nil {
		return nil
	}
	return marked{err, mark}
}

// Refuse marks err as ErrRefused and keeps its text.
func Refuse(err error) error { return Mark(err, ErrRefused) }

// Refusef is Refuse for a new error.
func Refusef(format string, args ...any) error { return Refuse(fmt.Errorf(format, args...)) }

type marked struct {
	error
	mark error
}

func (m marked) Unwrap() []error { return []error{m.error, m.mark} }

// BrokenLink is true of network errors, but not of a wrong name or certificate.
func BrokenLink(err error) bool {
	if dns, is := errors.AsType[*net.DNSError](err); is {
		return !dns.IsNotFound
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return false
	}
	if _, is := errors.AsType[*net.OpError](err); is {
		return true
	}
	if netErr, is := errors.AsType[net.Error](err); is && netErr.Timeout() {
		return true
	}
	// net/http does not export the error for a connection that closed as it was reused.
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		strings.Contains(err.Error(), "server closed idle connection")
}

// Backoff returns pauses that double from the first to the longest.
func Backoff(first, longest time.Duration) wait.DelayFunc {
	return wait.Backoff{Duration: first, Factor: 2, Cap: longest, Steps: math.MaxInt}.DelayFunc()
}

// Sleep pauses before the next try, unless ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Choices lists names for an error.
func Choices(names []string) string {
	return cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "), "(none)")
}
