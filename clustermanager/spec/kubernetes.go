package spec

// Kubernetes is the version and the control plane's settings.
type Kubernetes struct {
	// Version is v1.34.3, 1.34.3 or 1.34.
	Version           string     `json:"version,omitempty"`
	APIServer         Component  `json:"apiServer,omitzero"`
	ControllerManager Component  `json:"controllerManager,omitzero"`
	Scheduler         Component  `json:"scheduler,omitzero"`
	KubeProxy         KubeProxy  `json:"kubeProxy,omitzero"`
	CoreDNS           CoreDNS    `json:"coreDNS,omitzero"`
	OIDC              OIDC       `json:"oidc,omitzero"`
	Audit             Audit      `json:"audit,omitzero"`
	Encryption        Encryption `json:"encryption,omitzero"`
}

// Component is one part of the control plane.
type Component struct {
	// Flags are named without their dashes.
	Flags map[string]string `json:"flags,omitempty"`
}

// KubeProxy is kube-proxy's settings.
type KubeProxy struct {
	// Config has KubeProxyConfiguration fields.
	Config Fields `json:"config,omitempty"`
	// Disabled leaves Services to the pod network. It is fixed once the cluster exists.
	Disabled bool `json:"disabled,omitempty"`
}

// CoreDNS is the cluster's DNS server.
type CoreDNS struct {
	// Corefile takes the place of kubeadm's.
	Corefile Content `json:"corefile,omitzero"`
}

// OIDC makes the API server accept an issuer's tokens.
type OIDC struct {
	IssuerURL      string `json:"issuerURL,omitempty"`
	ClientID       string `json:"clientID,omitempty"`
	UsernameClaim  string `json:"usernameClaim,omitempty"`
	UsernamePrefix string `json:"usernamePrefix,omitempty"`
	GroupsClaim    string `json:"groupsClaim,omitempty"`
	GroupsPrefix   string `json:"groupsPrefix,omitempty"`
	// CA is the PEM certificate that the issuer is trusted by.
	CA Content `json:"ca,omitzero"`
}

// Audit makes the API server keep an audit log.
type Audit struct {
	// Policy is an audit.k8s.io/v1 Policy.
	Policy Content `json:"policy,omitzero"`
}

// Encryption is about Secrets at rest.
type Encryption struct {
	// Disabled stores Secrets in clear. It is fixed once the cluster exists.
	Disabled bool `json:"disabled,omitempty"`
}
