package events

import (
	"slices"
	"testing"
)

const (
	begin = "-----BEGIN EC PRIVATE KEY-----"
	end   = "-----END EC PRIVATE KEY-----"
)

func TestRedact(t *testing.T) {
	s := NewService()
	s.Hide("", " \n", "canary\n", "abcd1234", "1234wxyz", "{\r\n  first-long-line\r\n}")
	for name, tc := range map[string][2]string{
		"nothing":           {"all is well {\n}", "all is well {\n}"},
		"repeated":          {"a canary, canary", "a [redacted], [redacted]"},
		"split by colour":   {"can\x1b[1mary", "[redacted]"},
		"overlapping":       {"<abcd1234wxyz>", "<[redacted]>"},
		"one line of many":  {"> first-long-line", "> [redacted]"},
		"bootstrap token":   {"--token abcdef.0123456789abcdef --v", "--token [redacted] --v"},
		"two keys":          {"a " + begin + "\nAA\n" + end + " b " + begin + "BB" + end + " c", "a [redacted] b [redacted] c"},
		"key without end":   {"a\n" + begin + "\nAAAA", "a\n[redacted]"},
		"key without begin": {"exit 1: AAAA\n  BB==\n" + end + "\nnext", "exit 1: [redacted]\nnext"},
		"kubeconfig":        {"client-key-data: LS0tLS1C==\nx", "client-key-data: [redacted]\nx"},
		"certificate":       {"-----BEGIN CERTIFICATE-----\nAA", "-----BEGIN CERTIFICATE-----\nAA"},
	} {
		if got := s.Redact(tc[0]); got != tc[1] {
			t.Errorf("%s: got %q, want %q", name, got, tc[1])
		}
	}
}

func TestKeyArrivingLineByLine(t *testing.T) {
	s := NewService()
	stream := s.Subscribe()
	var want []string
	for _, line := range []struct {
		node       string
		status     Status
		text, want string
	}{
		{"a", Output, begin, redacted},
		{"b", Output, "another node", "another node"},
		{"a", Waiting, "the API", "the API"},
		{"a", Output, "AAAA", redacted},
		{"a", Output, end, redacted},
		{"a", Output, "after", "after"},
		{"a", Output, begin, redacted},
		{"a", Failed, "cut short", "cut short"},
		{"a", Output, "again", "again"},
	} {
		s.Publish(Event{Node: line.node, Step: "pki", Status: line.status, Message: line.text})
		want = append(want, line.want)
	}
	var got []string
	for _, e := range finish(t, s, stream) {
		got = append(got, e.Message)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"grüße\t世界\n":                   "grüße\t世界\n",
		"\x1b[1;31mred\x1b[0m\x1b[?25l": "red",
		"a\x1b]0;title\ab":              "ab",
		"a\x1b]52;c;AAAA\x1b\\b":        "ab",
		"a\x1bPunterminated\nb":         "a\nb",
		"a\x1b(B\x1bc\x1b7b\x1b":        "ab",
		"a\u009b2Jb":                    "ab",
		"a\r\x00\b\x7f\u202eb":          "ab",
		"a\x9b\xffb":                    "a\uFFFDb",
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}
