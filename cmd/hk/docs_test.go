package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan  = regexp.MustCompile("`([^`\n]+)`")
	// hkCall finds hk where a shell takes it for the program, and ends where its arguments do.
	hkCall   = regexp.MustCompile(`(?m)(?:^|[|;&(]| -- )\s*(?:sudo +|-u \S+ +|-[^u\s]\S* +|\w+=\S+ +)*hk +((?:'[^'\n]*'|"[^"\n]*"|[^|;&<>()#\n])*)`)
	argument = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
)

// callsIn returns the arguments of each hk in a piece of shell.
func callsIn(shell string) (calls [][]string) {
	unquote := strings.NewReplacer(`'`, "", `"`, "")
	for _, call := range hkCall.FindAllStringSubmatch(strings.ReplaceAll(shell, "\\\n", ""), -1) {
		words := argument.FindAllString(call[1], -1)
		for i, word := range words {
			words[i] = unquote.Replace(word)
		}
		calls = append(calls, words)
	}
	return calls
}

// callsOnPage leaves out a span that only names a command, since it shows no arguments.
func callsOnPage(page string) (calls [][]string) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		if slices.Contains([]string{"", "sh", "bash"}, block[1]) {
			calls = append(calls, callsIn(block[2])...)
		}
	}
	for _, span := range codeSpan.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		calls = append(calls, slices.DeleteFunc(callsIn(span[1]), func(words []string) bool {
			_, rest, err := (&app{}).rootCommand().Find(words)
			return err == nil && len(rest) == 0
		})...)
	}
	return calls
}

// parse checks what cobra does before it runs a command.
func parse(words []string) error {
	command, rest, err := (&app{}).rootCommand().Find(words)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	if err := command.ParseFlags(rest); err != nil {
		return err
	}
	return errors.Join(command.ValidateArgs(command.Flags().Args()), command.ValidateRequiredFlags(), command.ValidateFlagGroups())
}

func TestShownCommandsParse(t *testing.T) {
	calls := map[string][][]string{}
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, path := range append(pages, "../../README.md", "../../CONTRIBUTING.md") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		calls[filepath.Base(path)] = callsOnPage(string(page))
	}
	for _, command := range allCommands((&app{}).rootCommand()) {
		calls["--help"] = append(calls["--help"], callsIn(command.Example)...)
	}

	for _, place := range []string{"README.md", "runbooks.md", "--help"} {
		if len(calls[place]) == 0 {
			t.Errorf("found no command in %s", place)
		}
	}
	for place, shown := range calls {
		for _, words := range shown {
			if err := parse(words); err != nil {
				t.Errorf("%s: hk %s: %v", place, strings.Join(words, " "), err)
			}
		}
	}
}

func TestWrongCommandsOnAPageAreFound(t *testing.T) {
	for page, want := range map[string]string{
		"Run `hk cluster craete`.":                                   "unknown command",
		"| `hk cluster status shop --wide` |":                        "unknown flag",
		"`hk cluster apply -f`":                                      "needs an argument",
		"`hk cluster scale shop --pool worker`":                      "required flag",
		"```sh\nhk cluster delete   # asks\n```":                     "received 0",
		"1. So:\n   ```sh\n   hk version now > file\n   ```":         "unknown command",
		"```\nsudo -u hk -E hk cluster connect a \\\n  'b c'\n```":   "received 2",
		"```sh\nsudo -u hk true && lab exec -- hk cluster lsit\n```": "unknown command",
	} {
		calls := callsOnPage(page)
		if len(calls) != 1 {
			t.Errorf("%q has the commands %q, want one", page, calls)
		} else if err := parse(calls[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", page, err, want)
		}
	}
}

func TestNamedTestsExist(t *testing.T) {
	page, err := os.ReadFile("../../docs/failures.md")
	var source []byte
	if err := errors.Join(err, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		content, err := os.ReadFile(path)
		source = append(source, content...)
		return err
	})); err != nil {
		t.Fatal(err)
	}
	names := regexp.MustCompile(`Test[A-Z]\w+`).FindAllString(string(page), -1)
	if len(names) == 0 {
		t.Error("the page names no test")
	}
	for _, name := range names {
		if !bytes.Contains(source, []byte("func "+name+"(")) {
			t.Errorf("there is no %s", name)
		}
	}
}
