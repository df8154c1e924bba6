package kubeconfig

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	v1 "k8s.io/client-go/tools/clientcmd/api/v1"
)

// decode leaves relative paths as they are, which clientcmd's loading rules do not.
func decode(data []byte) (*api.Config, error) {
	// Windows PowerShell's ">" writes UTF-16, and Notepad a byte order mark.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if err := checkNothingIgnored(data); err != nil {
		return nil, err
	}
	return clientcmd.Load(data)
}

// checkNothingIgnored finds what clientcmd passes over in silence, and a
// rewrite would therefore drop: unknown keys, repeated keys (as after
// "cat other >> config") and further documents.
func checkNothingIgnored(data []byte) error {
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for seen := false; ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var config *v1.Config
		if err := yaml.UnmarshalStrict(document, &config); err != nil {
			return err
		}
		if seen && config != nil {
			return errors.New("it holds more than one YAML document")
		}
		seen = seen || config != nil
	}
}
