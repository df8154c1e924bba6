package spec

// Secret is a reference to a value that must not be stored.
type Secret struct {
	FromEnv  string `json:"fromEnv,omitempty"`
	FromFile string `json:"fromFile,omitempty"`
}

// Content is text written in place, as a plain string, or a reference like a
// Secret. What a reference brings is treated as secret.
type Content struct {
	Text string
	Secret
}
