package spec

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Taint is a Kubernetes node taint.
type Taint struct{ Key, Value, Effect string }

// ParseTaint reads key[=value]:Effect, as kubectl writes a taint.
func ParseTaint(text string) (Taint, error) {
	pair, effect, ok := strings.Cut(text, ":")
	if !ok {
		return Taint{}, fmt.Errorf("%s is not a taint: write key=value:Effect or key:Effect", quote(text))
	}
	key, value, _ := strings.Cut(pair, "=")
	if err := validLabel(key, value); err != nil {
		return Taint{}, err
	}
	if err := oneOf(effect, "NoSchedule", "PreferNoSchedule", "NoExecute"); err != nil {
		return Taint{}, fmt.Errorf("the effect %w", err)
	}
	return Taint{Key: key, Value: value, Effect: effect}, nil
}

// taintIdentity is what a node can have only one taint of.
func taintIdentity(text string) string {
	t, err := ParseTaint(text)
	if err != nil {
		return text
	}
	return t.Key + ":" + t.Effect
}

func validLabel(key, value string) error {
	const rule = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("%s is not a Kubernetes key: use %s, after an optional prefix such as example.com/", quote(key), rule)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("%s is not a Kubernetes value: use %s", quote(value), rule)
	}
	return nil
}
