package remote

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const maxIncludes = 16

// sshConfig is what ~/.ssh/config says about one host. Lines for other hosts,
// and keywords that hk has no use for, can never be an error.
type sshConfig struct {
	home, alias, user string
	// settings has the arguments of each line that applies, by lower-case keyword.
	settings map[string][][]string

	// Of ProxyJump and ProxyCommand only the first counts, even if it is "none".
	proxySeen    bool
	proxyJump    string
	proxyCommand bool
}

func readSSHConfig(home, alias, user string) (*sshConfig, error) {
	c := &sshConfig{home: home, alias: alias, user: user, settings: map[string][][]string{}}
	return c, c.read(filepath.Join(home, ".ssh", "config"), 0)
}

func (c *sshConfig) first(keyword string) string {
	if lines := c.settings[keyword]; len(lines) > 0 {
		return lines[0][0]
	}
	return ""
}

func (c *sshConfig) hostName() string {
	return strings.NewReplacer("%%", "%", "%h", c.alias).Replace(c.first("hostname"))
}

func (c *sshConfig) read(file string, depth int) error {
	if depth > maxIncludes {
		return fmt.Errorf("%s includes itself", file)
	}
	text, err := readText(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the SSH config: %w", err)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return fmt.Errorf("%s is not text that ssh can read: save it as UTF-8", file)
	}
	applies := true
	for line := range strings.Lines(string(text)) {
		keyword, args := splitConfigLine(line)
		switch {
		case len(args) == 0:
		case keyword == "host":
			applies = matchPatterns(args, c.alias)
		case keyword == "match":
			applies = c.match(args)
		case !applies:
		case keyword == "include":
			if err := c.include(args, depth+1); err != nil {
				return err
			}
		case keyword == "proxyjump", keyword == "proxycommand":
			c.setProxy(keyword, args[0])
		default:
			c.settings[keyword] = append(c.settings[keyword], args)
		}
	}
	return nil
}

func (c *sshConfig) setProxy(keyword, value string) {
	switch {
	case c.proxySeen, strings.EqualFold(value, "none"):
	case keyword == "proxyjump":
		c.proxyJump = value
	default:
		c.proxyCommand = true
	}
	c.proxySeen = true
}

func (c *sshConfig) include(patterns []string, depth int) error {
	for _, pattern := range patterns {
		if pattern = expandHome(expandVariables(pattern), c.home); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(c.home, ".ssh", pattern)
		}
		// A malformed pattern matches no file, as in ssh.
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			if info, err := os.Stat(file); err == nil && info.IsDir() {
				continue
			}
			if err := c.read(file, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// match evaluates a Match line. A criterion that hk cannot judge, such as exec,
// makes the block not apply.
func (c *sshConfig) match(args []string) bool {
	for len(args) > 0 {
		criterion, negated := strings.CutPrefix(strings.ToLower(args[0]), "!")
		var subject string
		switch criterion {
		case "all":
			return !negated
		case "host":
			subject = cmp.Or(c.hostName(), c.alias)
		case "originalhost":
			subject = c.alias
		case "user":
			subject = cmp.Or(c.user, c.first("user"), "root")
		case "localuser":
			subject = localUser()
		default:
			return false
		}
		if len(args) < 2 || matchPatterns(strings.Split(args[1], ","), subject) == negated {
			return false
		}
		args = args[2:]
	}
	return true
}

// splitConfigLine splits "Keyword a b" or "Keyword=a", minding quotes, backslashes and comments.
func splitConfigLine(line string) (keyword string, args []string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 || line[0] == '#' {
		return "", nil
	}
	var word strings.Builder
	var quote byte
	rest := strings.TrimLeft(line[end:], " \t=") + "\n"
	for i := 0; i < len(rest); i++ {
		switch c := rest[i]; {
		case c == '\\' && (strings.IndexByte(`"'\`, rest[i+1]) >= 0 || quote == 0 && rest[i+1] == ' '):
			i++
			word.WriteByte(rest[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteByte(c)
		case c == '"' || c == '\'':
			quote = c
		case c == '#' && word.Len() == 0:
			return strings.ToLower(line[:end]), args
		case strings.IndexByte(" \t\r\n", c) < 0:
			word.WriteByte(c)
		case word.Len() > 0:
			args = append(args, word.String())
			word.Reset()
		}
	}
	return strings.ToLower(line[:end]), args
}

// matchPatterns reports whether name matches one of OpenSSH's patterns, which
// know only * and ?, and none of those that are negated with "!".
func matchPatterns(patterns []string, name string) bool {
	literal := strings.NewReplacer(`\`, `\\`, `[`, `\[`)
	found := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(strings.ToLower(pattern), "!")
		// With the brackets escaped, no pattern is malformed.
		if ok, _ := path.Match(literal.Replace(pattern), strings.ToLower(name)); ok {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}

var variablePattern = regexp.MustCompile(`\$\{\w+\}`)

// expandVariables replaces each ${NAME}. One that is not set stays, so that an error about the path shows it.
func expandVariables(path string) string {
	return variablePattern.ReplaceAllStringFunc(path, func(variable string) string {
		return cmp.Or(os.Getenv(strings.Trim(variable, "${}")), variable)
	})
}
