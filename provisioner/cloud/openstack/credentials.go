package openstack

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud/openstack/config"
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

// AccountOf returns the account that the operator's clouds.yaml or variables open.
func AccountOf(env provisioner.Env, settings config.Config) (Account, error) {
	account, trust, err := credentials(settings)
	account.Client, account.Version = env.Client, env.Version
	if ownTrust(trust) {
		account.Client = provisioner.NewClient()
		account.Client.Transport.(*http.Transport).TLSClientConfig = trust
	}
	return account, err
}

func ownTrust(c *tls.Config) bool {
	return c != nil && (c.RootCAs != nil || c.InsecureSkipVerify || len(c.Certificates) > 0)
}

// CloudConf returns the file that Cinder's CSI driver logs in with. A password would open all of its user's projects to the cluster.
func CloudConf(settings config.Config) (string, error) {
	account, trust, err := credentials(settings)
	if err == nil && ownTrust(trust) {
		err = provisioner.Refusef("the credentials have TLS settings of their own, which hk cannot pass on: make the Secret yourself, and install Cinder's chart as an addon of your own")
	}
	if auth := account.Auth; err == nil && (auth.ApplicationCredentialID == "" || auth.ApplicationCredentialSecret == "") {
		err = provisioner.Refusef("hk puts no password in a cluster: run this with an application credential, given by its id")
	}
	return fmt.Sprintf("[Global]\nauth-url = %q\nregion = %q\napplication-credential-id = %q\napplication-credential-secret = %q\n",
		account.Auth.IdentityEndpoint, account.Endpoints.Region, account.Auth.ApplicationCredentialID, account.Auth.ApplicationCredentialSecret), err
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
func credentials(settings config.Config) (account Account, trust *tls.Config, err error) {
	name, entry := cmp.Or(settings.Cloud, variable("CLOUD")), cloudOfVariables()
	if name != "" {
		entry, err = readEntry(name)
	} else if variable("AUTH_URL") == "" {
		return account, nil, provisioner.NoCredentials("there are no OpenStack credentials: set OS_CLOUD to an entry of clouds.yaml, or source an openrc file")
	}
	if err == nil {
		err = chooseRegion(&entry, cmp.Or(settings.Region, variable("REGION_NAME")))
	}
	if err == nil {
		err = chooseMethod(&entry)
	}
	if err == nil {
		file, _ := json.Marshal(clouds.Clouds{Clouds: map[string]clouds.Cloud{"chosen": entry}})
		account.Auth, account.Endpoints, trust, err = clouds.Parse(clouds.WithCloudName("chosen"), clouds.WithRegion(entry.RegionName), clouds.WithCloudsYAML(bytes.NewReader(file)))
	}
	if err != nil {
		// The parser's messages quote values, which may be secret.
		return account, nil, provisioner.Refusef("read the OpenStack credentials: %s", regexp.MustCompile("`[^`]*`").ReplaceAllString(err.Error(), "a value"))
	}
	settle(&account.Auth)
	return account, trust, nil
}

func cloudOfVariables() clouds.Cloud {
	return clouds.Cloud{
		AuthType: clouds.AuthType(variable("AUTH_TYPE")), CACertFile: variable("CACERT"), ClientCertFile: variable("CERT"), ClientKeyFile: variable("KEY"),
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
	if auth.DomainID != "" {
		auth.DomainName = ""
	} else if auth.DomainName == "" {
		auth.DomainID = "default"
	}
	if scope := auth.Scope; scope != nil && scope.ProjectName != "" && scope.DomainID+scope.DomainName == "" {
		scope.DomainID, scope.DomainName = auth.DomainID, auth.DomainName
	}
	if auth.AllowReauth = auth.Password+auth.ApplicationCredentialSecret != ""; !auth.AllowReauth {
		auth.UserID = ""
	}
	if auth.UserID != "" || !auth.AllowReauth {
		auth.Username, auth.DomainID, auth.DomainName = "", "", ""
	}
}
