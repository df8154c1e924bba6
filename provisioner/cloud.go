package provisioner

import (
	"errors"
	"net/http"
	"net/netip"
	"time"

	"github.com/hk/hk/provisioner/terraform"
)

// Cloud is a provider's top-level key in the cluster file, and all that hk
// knows of the provider. docs/providers.md says how to add one.
type Cloud interface {
	// Open binds the cloud to a cluster and its pools there. It sends no request.
	Open(env Env, cluster Cluster, pools Pools) (Provider, error)
	// Terraform adds to a module what Prepare, Create and Balance would make.
	Terraform(module *terraform.Module, cluster Cluster, pools Pools, machines []Machine)
	// Fixed returns the settings that cannot change while the cluster has pools there, in an order that never does.
	Fixed() []Fixed
	// Docs describes its keys, and those in a pool, by their paths in the file.
	Docs() map[string]KeyDoc
}

// Pool is a provider's key in a pool.
type Pool interface {
	// Server returns what it asks of its servers. Empty values leave the choice open.
	Server() (serverType, image string, locations []string)
}

// Pools has a cloud's pools by name.
type Pools map[string]Pool

// PoolsAs gives a provider's pools their own type back.
func PoolsAs[T Pool](pools Pools) map[string]T {
	typed := map[string]T{}
	for name, pool := range pools {
		typed[name] = pool.(T)
	}
	return typed
}

// A Checker is a Cloud or a Pool that finds mistakes in itself, without a request.
type Checker interface {
	// Check reports each by its key: one beneath its own, or one from the top of the file after a "/".
	Check(shape Shape, report func(key string, problem error))
}

// Shape is what a Checker may know of the rest of the file.
type Shape struct {
	// Used says that the cluster has pools in this cloud.
	Used bool
	// Ranges are the cluster's own, which no network of its machines may overlap.
	Ranges []netip.Prefix
	// Balancers are those in this cloud.
	Balancers []BalancerOrder
}

// Fixed is a setting, and why it cannot change.
type Fixed struct{ Key, Value, Reason string }

// KeyDoc is what the schema and the reference say about a key.
type KeyDoc struct {
	Meaning, Default string
	Choices          []string
}

// Env is what a provider gets from the operator's side.
type Env struct {
	// Version is hk's, for the user agent.
	Version string
	// Client is from NewClient, and may be shared.
	Client *http.Client
	// Token returns that of the hk context, for a cloud that takes one.
	Token func() (string, error)
	// Lenient keeps it from judging what the user manages, so that a cluster can still be seen and deleted.
	Lenient bool
}

// MaxInFlight is how many requests a provider sends at once.
const MaxInFlight = 16

// NewClient returns connections that providers can share.
func NewClient() *http.Client {
	return &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: MaxInFlight,
		IdleConnTimeout:     30 * time.Second,
	}}
}

// ErrNoCredentials is wrapped by the error of Open for an operator who has nothing to log in with.
var ErrNoCredentials = errors.New("there are no credentials")

// NoCredentials returns a refusal with that text, which is ErrNoCredentials.
func NoCredentials(text string) error { return Refuse(marked{errors.New(text), ErrNoCredentials}) }
