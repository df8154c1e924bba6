package hetzner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
)

// Account is how to reach one project.
type Account struct {
	Token string
	// Source, if set, says where the token was found.
	Source string
	// Endpoint is empty for the real API.
	Endpoint string
	// Version is hk's, for the user agent.
	Version string
	// Client, if set, is from provisioner.NewClient.
	Client *http.Client
}

// AccountOf returns the account that an operator's token opens.
func AccountOf(env provisioner.Env, token provisioner.Token) Account {
	return Account{Token: token.Secret, Source: token.Source, Endpoint: os.Getenv("HCLOUD_ENDPOINT"), Version: env.Version, Client: env.Client}
}

// API returns the SDK's client, with hk's retries and errors in the place of its own.
func (a Account) API() *hcloud.Client {
	return hcloud.NewClient(
		hcloud.WithToken(a.Token),
		hcloud.WithEndpoint(cmp.Or(a.Endpoint, hcloud.Endpoint)),
		hcloud.WithApplication("hk", a.Version),
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
		hcloud.WithHTTPClient(cloud.API{Name: "Hetzner", Classify: a.classify, Secrets: []string{a.Token}}.Client(a.Client)),
	)
}

var classes = map[hcloud.ErrorCode]error{
	hcloud.ErrorCodeNotFound: cloud.ErrNotFound,
	hcloud.ErrorCodeLocked:   cloud.ErrBusy, hcloud.ErrorCodeResourceInUse: cloud.ErrBusy, hcloud.ErrorCodeConflict: cloud.ErrBusy,
	hcloud.ErrorCodeResourceUnavailable: provisioner.ErrSoldOut, hcloud.ErrorCodePlacementError: provisioner.ErrSoldOut,
	hcloud.ErrorCodeResourceLimitExceeded: provisioner.ErrQuota,
}

var advice = map[hcloud.ErrorCode]string{
	hcloud.ErrorCodeUnauthorized:          "Hetzner does not accept the API token: %s; make one in the Hetzner Console, under Security > API tokens",
	hcloud.ErrorCodeForbidden:             "the API token is read-only, or not allowed to do this: %s; hk needs one with Read & Write",
	hcloud.ErrorCodeResourceLimitExceeded: "your Hetzner quota is used up: %s; ask for more in the Hetzner Console, under Limits, or delete something",
	hcloud.ErrorCodeProtected:             "%s; lift its protection in the Hetzner Console first",
}

func (a Account) classify(f cloud.Failure, body []byte) cloud.Failure {
	var reply struct {
		Error struct {
			Code    hcloud.ErrorCode
			Message string
			Details struct {
				Fields []hcloud.ErrorDetailsInvalidInputField
			}
		}
	}
	_ = json.Unmarshal(body, &reply) // a proxy's reply has only its status
	if e := reply.Error; e.Code != "" {
		f.Code, f.Class, f.Message = string(e.Code), cmp.Or(classes[e.Code], f.Class), fmt.Sprintf("%s (%s)", e.Message, e.Code)
		for _, field := range cloud.Where(e.Details.Fields, func(field hcloud.ErrorDetailsInvalidInputField) bool { return len(field.Messages) > 0 }) {
			f.Message += fmt.Sprintf("; %s: %s", field.Name, strings.Join(field.Messages, ", "))
		}
		if a.Source != "" && (e.Code == hcloud.ErrorCodeUnauthorized || e.Code == hcloud.ErrorCodeForbidden) {
			f.Message += "; it came from " + a.Source
		}
		f.Message = fmt.Sprintf(cmp.Or(advice[e.Code], "%s"), f.Message)
	}
	return f
}

func hasCode(err error, code hcloud.ErrorCode) bool { return cloud.FailureOf(err).Code == string(code) }

// selecting returns the options for a list, whose pages stay as they are while resources are added.
func selecting(labels string) (hcloud.ListOpts, []string) {
	return hcloud.ListOpts{PerPage: 50, LabelSelector: labels}, []string{"id:asc"}
}

// act waits for the action that a request starts.
func (p *poller) act(request func(context.Context) (*hcloud.Action, *hcloud.Response, error)) func(context.Context) error {
	return func(ctx context.Context) error {
		action, _, err := request(ctx)
		if err != nil {
			return err
		}
		return p.wait(ctx, action)
	}
}

// failure keeps only the error of a request.
func failure[T any](_ T, _ *hcloud.Response, err error) error { return err }

// deleting adapts the SDK's method for a resource that goes at once.
func deleting[T any](request func(context.Context, T) (*hcloud.Response, error)) func(context.Context, T) error {
	return func(ctx context.Context, resource T) error { _, err := request(ctx, resource); return err }
}

func formatID(id int64) string { return strconv.FormatInt(id, 10) }

// find returns nil if nothing matches.
func find[T any](items []*T, match func(*T) bool) *T {
	return *cmp.Or(cloud.First(items, match), new(*T))
}
