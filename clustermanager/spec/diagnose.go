package spec

import (
	"bytes"
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"
)

// syntaxProblems words the parser's error. It shows none of the line, which may hold a secret.
func syntaxProblems(text []byte, err error) Problems {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fileProblem(0, "not valid YAML: %v", err)
	}
	line, start := max(e.Mark.Line, 1), e.ContextMark.Line
	switch {
	case strings.Contains(e.Message, errTooDeep.Error()):
		return fileProblem(line, "%v", errTooDeep)
	case strings.HasPrefix(e.Message, "unknown anchor"):
		return fileProblem(line, "this alias has no anchor before it (text that starts with * needs quotes)")
	case start > 0 && (strings.Contains(e.Message, "could not find expected ':'") || strings.Contains(e.Message, "end of stream")):
		// The parser notices these only further down.
		line = start
	}
	if ps := tabProblems(text, line); len(ps) > 0 {
		return ps
	}
	if ps := pasteProblems(text, line); len(ps) > 0 {
		return ps
	}
	if start > 0 && start != line {
		return fileProblem(line, "not valid YAML: %s, %s from line %d", e.Message, e.ContextMsg, start)
	}
	return fileProblem(line, "not valid YAML: %s", strings.TrimSuffix(e.Message+", "+e.ContextMsg, ", "))
}

// tabProblems is for a syntax error on a line that is indented with a tab. It
// adds the later lines that start with one, which no block of text can own.
func tabProblems(text []byte, failed int) Problems {
	var ps Problems
	number := 0
	for line := range bytes.Lines(text) {
		number++
		rest := bytes.TrimLeft(line, " \t")
		tabbed := bytes.IndexByte(line[:len(line)-len(rest)], '\t') >= 0
		if number == failed && !tabbed || len(ps) > maxShown {
			break
		}
		if number == failed || number > failed && line[0] == '\t' && len(bytes.TrimSpace(rest)) > 0 {
			ps = append(ps, fileProblem(number, "indented with a tab: YAML needs spaces")...)
		}
	}
	return ps
}

// pasteProblems looks for what copying from a web page leaves behind. The
// parser stumbles over it on that line or the next.
func pasteProblems(text []byte, failed int) Problems {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		switch {
		case number != failed && number != failed-1:
		case bytes.HasPrefix(line, []byte("```")):
			return fileProblem(number, "remove the Markdown fence (```)")
		case bytes.Contains(line, []byte(":\u00a0")), bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte("\u00a0")):
			return fileProblem(number, "this line has a no-break space (U+00A0) where YAML needs a plain one")
		}
	}
	return nil
}
