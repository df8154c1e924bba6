package cloud

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hk/hk/provisioner"
)

func TestOneResourceIsMadeOnce(t *testing.T) {
	transient, final := &Failure{Message: "lost", Class: ErrTransient}, &Failure{Message: "invalid"}
	for name, c := range map[string]struct {
		// The first request ends with reply, and makes the resource if it works. That shows after lag lists.
		reply    error
		works    bool
		lag      int
		slow     time.Duration
		optional bool
		sent     int
		failure  string
	}{
		"at once":                     {works: true, sent: 1},
		"the reply is lost":           {reply: transient, works: true, sent: 1},
		"it is made after the reply":  {reply: transient, works: true, slow: time.Millisecond, sent: 1},
		"the request is lost":         {reply: transient, sent: 2},
		"the list lags":               {works: true, lag: 3, sent: 1},
		"it never shows":              {works: true, lag: 100, sent: 1, failure: "does not last"},
		"it is turned down":           {reply: final, sent: 1, failure: "invalid"},
		"somebody else was quicker":   {reply: final, works: true, sent: 1},
		"over quota":                  {reply: provisioner.ErrQuota, sent: 1, failure: "quota"},
		"over quota, and dispensable": {reply: provisioner.ErrQuota, optional: true, sent: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var exist, found []string
				requests, began := 0, time.Now()
				h := Handler[string]{Found: &found, Identify: func(string) Identity { return Identity{} }, Want: func(Stage) []Wanted[string] {
					w := Want[string]("", "it does not exist", func(context.Context) error {
						if requests++; requests > 1 || c.works {
							exist = append(exist, "it")
						}
						return map[bool]error{true: c.reply}[requests == 1]
					})
					w.Optional = c.optional
					return []Wanted[string]{w}
				}}
				_, err := Converge(t.Context(), func() []Change { return h.changes(Shared) }, func(context.Context, bool) error {
					if c.lag--; c.lag < 0 && time.Since(began) >= c.slow {
						found = exist
					}
					return nil
				})
				if (err == nil) != (c.failure == "") || !strings.Contains(errors.Join(err, errors.New("")).Error(), c.failure) || requests != c.sent || len(exist) > 1 {
					t.Errorf("got %v after %d requests, which made %d", err, requests, len(exist))
				}
			})
		})
	}
}

func TestTheSuccessorOfAnImage(t *testing.T) {
	var images []Image
	for _, name := range strings.Fields("debian-14 debian-13 ubuntu-26.04 ubuntu-24.04 fedora-44 mine") {
		images = append(images, Image{Name: name})
	}
	for name, want := range map[string]string{"debian-9": "debian-13", "debian-13": "debian-14", "ubuntu-22.04": "ubuntu-24.04", "debian-15": "", "plan-9": "", "yours": ""} {
		if got := successor(name, images); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
