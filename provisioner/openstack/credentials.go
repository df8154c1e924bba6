package openstack

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"

	"github.com/hk/hk/provisioner"
)

// Account is how to reach one project.
type Account struct {
	Auth      gophercloud.AuthOptions
	Endpoints gophercloud.EndpointOpts
	// Client is from provisioner.NewClient.
	Client *http.Client
	// Version is hk's, for the user agent.
	Version string
}

// Open implements provisioner.Cloud.
func (c Config) Open(env provisioner.Env, cluster provisioner.Cluster, pools provisioner.Pools) (provisioner.Provider, error) {
	account, trust, err := c.credentials()
	if err != nil {
		return nil, err
	}
	account.Client, account.Version = env.Client, env.Version
	if trust != nil && (trust.RootCAs != nil || trust.InsecureSkipVerify || len(trust.Certificates) > 0) {
		account.Client = provisioner.NewClient()
		account.Client.Transport.(*http.Transport).TLSClientConfig = trust
	}
	account.Endpoints.Region = cmp.Or(c.Region, account.Endpoints.Region)
	return New(account, cluster, c, provisioner.PoolsAs[Pool](pools)), nil
}

// variable returns the first of the OS_* variables that is set.
func variable(names ...string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, strings.TrimSpace(os.Getenv("OS_"+name)))
	}
	return value
}

// credentials reads clouds.yaml or else the environment. gophercloud's own reader of that
// lacks the user's and the project's domain, which every openrc file sets.
func (c Config) credentials() (account Account, trust *tls.Config, err error) {
	name := cmp.Or(c.Cloud, variable("CLOUD"))
	options := []clouds.ParseOption{clouds.WithCloudName(name)}
	switch {
	case name != "":
	case variable("AUTH_URL") == "":
		return account, nil, provisioner.NoCredentials("there are no OpenStack credentials: set OS_CLOUD to an entry of clouds.yaml, or source an openrc file")
	default:
		entry, err := json.Marshal(clouds.Clouds{Clouds: map[string]clouds.Cloud{"environment": cloudOfVariables()}})
		if err != nil {
			return account, nil, err
		}
		options = []clouds.ParseOption{clouds.WithCloudName("environment"), clouds.WithCloudsYAML(strings.NewReader(string(entry)))}
	}
	// The library takes an entry's auth for granted.
	defer func() {
		if recover() != nil {
			err = provisioner.Refusef("the entry %q of clouds.yaml has no auth", name)
		}
	}()
	if account.Auth, account.Endpoints, trust, err = clouds.Parse(options...); err != nil {
		// The parser's messages quote values, which may be secret.
		return account, nil, provisioner.Refusef("read the OpenStack credentials: %s", regexp.MustCompile("`[^`]*`").ReplaceAllString(err.Error(), "a value"))
	}
	settle(&account.Auth)
	return account, trust, nil
}

func cloudOfVariables() clouds.Cloud {
	return clouds.Cloud{
		CACertFile: variable("CACERT"), ClientCertFile: variable("CERT"), ClientKeyFile: variable("KEY"),
		AuthInfo: &clouds.AuthInfo{
			AuthURL: variable("AUTH_URL"), Token: variable("TOKEN"),
			Username: variable("USERNAME"), UserID: variable("USER_ID", "USERID"), Password: os.Getenv("OS_PASSWORD"),
			UserDomainName: variable("USER_DOMAIN_NAME"), UserDomainID: variable("USER_DOMAIN_ID"),
			ProjectName: variable("PROJECT_NAME", "TENANT_NAME"), ProjectID: variable("PROJECT_ID", "TENANT_ID"),
			ProjectDomainName: variable("PROJECT_DOMAIN_NAME"), ProjectDomainID: variable("PROJECT_DOMAIN_ID"),
			DomainName: variable("DOMAIN_NAME"), DomainID: variable("DOMAIN_ID"),
			ApplicationCredentialID: variable("APPLICATION_CREDENTIAL_ID"), ApplicationCredentialName: variable("APPLICATION_CREDENTIAL_NAME"),
			ApplicationCredentialSecret: variable("APPLICATION_CREDENTIAL_SECRET"),
		},
	}
}

// settle leaves one way to name each thing, since the library refuses two. OpenStack's own client does the same.
func settle(auth *gophercloud.AuthOptions) {
	// Horizon's clouds.yaml has no password.
	auth.Password = cmp.Or(auth.Password, os.Getenv("OS_PASSWORD"))
	if auth.ApplicationCredentialSecret != "" {
		auth.Password = ""
	}
	if auth.DomainID != "" {
		auth.DomainName = ""
	} else if auth.DomainName == "" {
		auth.DomainID = "default"
	}
	if scope := auth.Scope; scope != nil && scope.ProjectName != "" && scope.DomainID+scope.DomainName == "" {
		scope.DomainID, scope.DomainName = auth.DomainID, auth.DomainName
	}
	if auth.AllowReauth = auth.Password+auth.ApplicationCredentialSecret != ""; auth.AllowReauth {
		auth.TokenID = ""
	} else {
		auth.Username, auth.UserID = "", ""
	}
	if auth.UserID != "" || !auth.AllowReauth {
		auth.Username, auth.DomainID, auth.DomainName = "", "", ""
	}
}
