package events

import (
	"regexp"
	"slices"
	"strings"
)

const (
	redacted = "[redacted]"
	// shortestSecretLine keeps a secret's "}" or "data:" from being hidden everywhere.
	shortestSecretLine = 8
)

var (
	keyBegin = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----`)
	keyEnd   = regexp.MustCompile(`-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----`)
	// keyTail is what the end of a command's stderr may keep of a key.
	keyTail = regexp.MustCompile(`(?:[A-Za-z0-9+/=]+[ \t]*\n[ \t]*)*` + keyEnd.String())
	// keyData is a private key as a kubeconfig holds it.
	keyData        = regexp.MustCompile(`(client-key-data"?: *"?)[A-Za-z0-9+/=]+`)
	bootstrapToken = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)
)

// redactor removes secrets from printable text.
type redactor struct{ secrets []string }

func (r *redactor) add(secret string) {
	secret = strings.TrimSpace(secret)
	if secret == "" || slices.Contains(r.secrets, secret) {
		return
	}
	r.secrets = append(r.secrets, secret)
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		armour := strings.HasPrefix(line, "-----") && strings.HasSuffix(line, "-----")
		if len(line) >= shortestSecretLine && !armour {
			r.add(line)
		}
	}
}

// redact takes whether text starts inside a private key, and returns whether
// it ends inside one.
func (r *redactor) redact(text string, inKey bool) (string, bool) {
	text, inKey = redactKeys(text, inKey)
	return keyData.ReplaceAllString(redactSpans(text, r.find(text)), "${1}"+redacted), inKey
}

// find returns where secrets are. All are found before any is replaced, or
// hiding one would expose the rest of another that overlaps it.
func (r *redactor) find(text string) [][]int {
	spans := bootstrapToken.FindAllStringIndex(text, -1)
	for _, secret := range r.secrets {
		for from := 0; ; from++ {
			i := strings.Index(text[from:], secret)
			if i < 0 {
				break
			}
			from += i
			spans = append(spans, []int{from, from + len(secret)})
		}
	}
	return spans
}

func redactSpans(text string, spans [][]int) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, slices.Compare)
	var out strings.Builder
	end := 0
	for _, span := range spans {
		if span[0] >= end {
			out.WriteString(text[end:span[0]])
			out.WriteString(redacted)
		}
		end = max(end, span[1])
	}
	return out.String() + text[end:]
}

func redactKeys(text string, inKey bool) (string, bool) {
	if !inKey && !strings.Contains(text, "PRIVATE KEY") {
		return text, false
	}
	var out strings.Builder
	for {
		if !inKey {
			begin := keyBegin.FindStringIndex(text)
			if begin == nil {
				return out.String() + keyTail.ReplaceAllLiteralString(text, redacted), false
			}
			out.WriteString(keyTail.ReplaceAllLiteralString(text[:begin[0]], redacted))
			text = text[begin[1]:]
		}
		out.WriteString(redacted)
		end := keyEnd.FindStringIndex(text)
		if end == nil {
			return out.String(), true
		}
		text, inKey = text[end[1]:], false
	}
}
