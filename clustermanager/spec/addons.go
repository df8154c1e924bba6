package spec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/catalogue"
)

const (
	// maxAddonName is Helm's limit for a release.
	maxAddonName        = 53
	defaultAddonTimeout = "5m"
	maxAddonTimeout     = 15 * time.Minute
)

var (
	chartPattern        = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,249}$`)
	chartVersionPattern = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]+)?$`)
)

// Addons are in the order of the file.
type Addons []Addon

// Addon is a Helm chart or a plain manifest that the cluster runs. With neither, it is the catalogue's.
type Addon struct {
	Name         string   `json:"name"`
	Namespace    string   `json:"namespace,omitempty"`
	Chart        Chart    `json:"chart,omitzero"`
	Manifest     Content  `json:"manifest,omitzero"`
	Values       Fields   `json:"values,omitempty"`
	SecretValues Secret   `json:"secretValues,omitzero"`
	Requires     []string `json:"requires,omitempty"`
	Timeout      string   `json:"timeout,omitempty"`
}

// Chart is one in a repository, or a local folder.
type Chart struct {
	Repository string `json:"repository,omitempty"`
	Name       string `json:"name,omitempty"`
	Version    string `json:"version,omitempty"`
	Path       Folder `json:"path,omitempty"`
}

// Catalogued reports whether the catalogue says what it is.
func (a Addon) Catalogued() bool {
	return a.Chart.Repository == "" && a.Chart.Path == "" && a.Manifest.IsZero()
}

// With returns the addon with what over sets.
func (a Addon) With(over Addon) Addon {
	if !over.Manifest.IsZero() || over.Chart.Path != "" || over.Chart.Repository != "" && a.Chart.Repository == "" {
		a.Chart, a.Manifest = Chart{}, over.Manifest
	}
	a.Chart = Chart{cmp.Or(over.Chart.Repository, a.Chart.Repository), cmp.Or(over.Chart.Name, a.Chart.Name), cmp.Or(over.Chart.Version, a.Chart.Version), cmp.Or(over.Chart.Path, a.Chart.Path)}
	a.Namespace, a.SecretValues, a.Timeout = cmp.Or(over.Namespace, a.Namespace), cmp.Or(over.SecretValues, a.SecretValues), cmp.Or(over.Timeout, a.Timeout)
	if over.Values != nil {
		a.Values = over.Values
	}
	if over.Requires != nil {
		a.Requires = over.Requires
	}
	return a
}

// In returns the addon's namespace.
func (a Addon) In() string { return cmp.Or(a.Namespace, a.Name) }

// ChartName returns its name in the repository.
func (a Addon) ChartName() string { return cmp.Or(a.Chart.Name, a.Name) }

// Patience returns how long the addon gets to become ready.
func (a Addon) Patience() time.Duration {
	limit, _ := time.ParseDuration(cmp.Or(a.Timeout, defaultAddonTimeout))
	return limit
}

// Source says in a few words what it is.
func (a Addon) Source() string {
	switch {
	case a.Chart.Path != "":
		return "the chart in " + string(a.Chart.Path)
	case a.Chart.Repository != "":
		return a.ChartName() + " " + a.Chart.Version + " from " + a.Chart.Repository
	}
	return "a manifest"
}

// Find returns the one with the name.
func (all Addons) Find(name string) (Addon, bool) {
	if i := slices.IndexFunc(all, func(a Addon) bool { return a.Name == name }); i >= 0 {
		return all[i], true
	}
	return Addon{}, false
}

// Names returns theirs.
func (all Addons) Names() []string {
	names := make([]string, len(all))
	for i, a := range all {
		names[i] = a.Name
	}
	return names
}

// Needed returns the named addons and all that they require, each after its own requirements.
func (all Addons) Needed(names ...string) Addons {
	var order Addons
	seen := map[string]bool{}
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			if a, listed := all.Find(name); listed && !seen[name] {
				seen[name] = true
				visit(a.Requires)
				order = append(order, a)
			}
		}
	}
	visit(names)
	return order
}

func (ps *Problems) addons(c Cluster) {
	const most = 200
	if len(c.Addons) > most {
		ps.addf("addons", "has %d entries and the limit is %d", len(c.Addons), most)
		return
	}
	names := unique{}
	for i, a := range c.Addons {
		at := keyPath("addons").index(i)
		ps.check(at.key("name"), cmp.Or(validDNSLabel(a.Name, maxAddonName), names.claim(a.Name, at)))
		if a.Namespace != "" {
			ps.check(at.key("namespace"), validDNSLabel(a.Namespace, maxNodeName))
		}
		if limit := a.Patience(); limit < time.Second || limit > maxAddonTimeout {
			ps.addf(at.key("timeout"), "%s is not a duration from 1s to 15m", quote(a.Timeout))
		}
		if a.Catalogued() {
			ps.catalogued(at, a, c)
		} else {
			ps.addonSource(at, a)
		}
		for j, name := range a.Requires {
			if _, listed := c.Addons.Find(name); !listed {
				ps.addf(at.key("requires").index(j), "%s requires %s, which is not among the addons", a.Name, quote(name))
			}
		}
		if _, loops := c.Addons.Needed(a.Requires...).Find(a.Name); loops {
			ps.addf(at.key("requires"), "leads back to %s itself", a.Name)
		}
	}
}

func (ps *Problems) catalogued(at keyPath, a Addon, c Cluster) {
	entry, known := catalogue.All()[a.Name]
	cni := c.Network.PodNetwork()
	switch {
	case !known:
		ps.check(at.key("name"), cmp.Or(catalogue.Retired(a.Name),
			fmt.Errorf("%s is not in the catalogue, which hk cluster addon list shows: give it a chart or a manifest", quote(a.Name))))
	case entry.CNI && a.Name != cni && !slices.Contains(catalogue.All()[cni].Requires, a.Name):
		ps.addf(at.key("name"), "%s belongs to a pod network, which network.cni chooses when the cluster is created", a.Name)
	case a.Namespace != "" && a.Namespace != entry.Namespace:
		ps.addf(at.key("namespace"), "is %s for the catalogue's %s", entry.Namespace, a.Name)
	case a.Chart.Name != "":
		ps.check(at.key("chart").key("repository"), errRequired)
	case entry.Chart.Name == "" && (a.Chart.Version != "" || len(a.Values) > 0 || a.SecretValues != Secret{}):
		ps.addf(at, "is a manifest, which takes no version or values")
	case a.Chart.Version != "":
		ps.check(at.key("chart").key("version"), matches(chartVersionPattern, a.Chart.Version, "one version, such as 1.2.3"))
	}
	switch a.Name {
	case catalogue.Dex:
		if issuer, err := parseURL(a.dexIssuer()); err != nil || issuer.Scheme != "https" || validArgument(a.dexIssuer()) != nil {
			ps.addf(at.key("values"), "needs config.issuer: the URL by which browsers and masters reach Dex, such as https://login.example.com:32000")
		}
	case catalogue.DexCertificate:
		ps.addf(at.key("name"), "comes with dex: list it only to give it a manifest of your own")
	}
}

func (a Addon) dexIssuer() string {
	var config struct {
		Issuer string `json:"issuer"`
	}
	_ = json.Unmarshal(a.Values["config"], &config)
	return config.Issuer
}

// DexIssuer returns the URL of the catalogue's Dex, if the cluster has that.
func (c Cluster) DexIssuer() string {
	if a, listed := c.Addons.Find(catalogue.Dex); listed && a.Catalogued() {
		return a.dexIssuer()
	}
	return ""
}

// OIDC returns the issuer that the API server accepts: the user's, else Dex. That has the cluster's own CA.
func (c Cluster) OIDC() (settings OIDC, isDex bool) {
	if issuer := c.DexIssuer(); issuer != "" && c.Kubernetes.OIDC == (OIDC{}) {
		return OIDC{
			IssuerURL: issuer, ClientID: catalogue.DexClient,
			UsernameClaim: "email", UsernamePrefix: "dex:", GroupsClaim: "groups", GroupsPrefix: "dex:",
		}, true
	}
	return c.Kubernetes.OIDC, false
}

func (ps *Problems) addonSource(at keyPath, a Addon) {
	chart := at.key("chart")
	switch {
	case (a.Chart == Chart{}) == a.Manifest.IsZero():
		ps.addf(at, "needs either a chart or a manifest")
	case a.Chart == Chart{}:
		if len(a.Values) > 0 || a.SecretValues != (Secret{}) {
			ps.addf(at, "has values, which only a chart takes: a manifest is applied as written")
		}
	case a.Chart.Path != "":
		if a.Chart != (Chart{Path: a.Chart.Path}) {
			ps.addf(chart, "has a path, so it takes no repository, name or version")
		}
		ps.check(chart.key("path"), validLine(string(a.Chart.Path)))
	default:
		address := a.Chart.Repository
		if place, oci := strings.CutPrefix(address, "oci://"); oci {
			address = "https://" + place
		}
		ps.check(chart.key("repository"), validURL(address))
		ps.check(chart.key("name"), matches(chartPattern, a.ChartName(), "a chart's name"))
		ps.check(chart.key("version"), matches(chartVersionPattern, a.Chart.Version, "one version, such as 1.2.3"))
	}
}

func checkValues(data []byte) error {
	var mapping struct{}
	return unmarshalQuietly(data, &mapping)
}

func checkManifest(data []byte) error {
	if !regexp.MustCompile(`\bkind"?\s*:`).Match(data) {
		return errors.New("holds no Kubernetes object (for a path, write {fromFile: PATH})")
	}
	return nil
}
