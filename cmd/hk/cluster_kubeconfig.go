package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/access"
	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/clustermanager/kubeconfig"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

// issued is the JSON result of kubeconfig.
type issued struct {
	User    string    `json:"user"`
	Server  string    `json:"server"`
	Expires time.Time `json:"expires,omitzero"`
	Path    string    `json:"path,omitempty"`
	Context string    `json:"context,omitempty"`
	Backup  string    `json:"backup,omitempty"`
	// Kubeconfig is the file itself, with --print.
	Kubeconfig string `json:"kubeconfig,omitempty"`
}

func (a *app) kubeconfigCommand() *cobra.Command {
	var id access.Identity
	var toStdout, merge bool
	var out, ttl string
	command := a.onCluster(&cobra.Command{
		Use:   "kubeconfig [NAME]",
		Short: "Issue a kubeconfig",
		Long: `Issue a kubeconfig that expires, and points at a master that works.

It is yours, with every right. With --user it is that person's, with the rights
that the cluster's role bindings give to them and their groups.`,
		Example: `  hk cluster kubeconfig shop --merge
  hk cluster kubeconfig shop --user ada --group developers --ttl 8h --out ada.yaml`,
	}, func(command *cobra.Command, name string) (err error) {
		if id.Lifetime, err = parseLifetime(ttl); err != nil {
			return err
		}
		access, err := a.manager.Kubeconfig(command.Context(), name, id)
		if err != nil {
			return err
		}
		if access.Private {
			ui.Warnings(a.errOut, []string{"the API answers only within the mesh: use this with hk cluster vpn up, or use hk cluster tunnel instead"})
		}
		result := issued{User: access.User, Server: access.Servers[0].URL, Expires: time.Now().Add(id.Lifetime).Truncate(time.Second)}
		if id.OIDC {
			result.Expires = time.Time{}
		}
		text, err := access.YAML()
		switch {
		case err != nil:
			return err
		case toStdout || out == "-":
			result.Kubeconfig = string(text)
			return a.reportLines(result, strings.TrimSuffix(string(text), "\n"))
		case merge:
			return a.mergeKubeconfig(access, kubeconfig.DefaultPath(os.Getenv, a.manager.Keys.Home), result)
		case out != "":
			// A file that is there may hold the user's other clusters.
			if _, err := os.Stat(out); !errors.Is(err, fs.ErrNotExist) {
				return a.mergeKubeconfig(access, out, result)
			}
		}
		own := "kubeconfig"
		if id.User != "" || id.OIDC {
			own = "kubeconfig-" + url.QueryEscape(access.User)
		}
		result.Path = cmp.Or(out, a.manager.KubeconfigPath(name, own))
		if err := atomicfile.Write(result.Path, text, 0o600); err != nil {
			return err
		}
		return a.reportLines(result, "Wrote "+result.Path+", for "+result.until()+". To use it:", "  export KUBECONFIG="+shellWord(result.Path))
	})
	flags := command.Flags()
	flags.BoolVarP(&toStdout, "print", "p", false, "print it")
	flags.BoolVar(&merge, "merge", false, "add it to $KUBECONFIG or ~/.kube/config, which keeps all that it has")
	flags.StringVar(&out, "out", "", "write it to this file, or add it if the file exists; - prints it")
	flags.StringVar(&id.User, "user", "", "issue it for this person")
	flags.StringArrayVar(&id.Groups, "group", nil, "a group of that person's; can be repeated")
	flags.StringVar(&ttl, "ttl", "90d", "how long it lasts, such as 8h or 30d")
	flags.BoolVar(&id.OIDC, "oidc", false, "hold no credential, and log in at Dex or the cluster's issuer, through kubelogin")
	for _, other := range []string{"user", "group", "ttl"} {
		command.MarkFlagsMutuallyExclusive("oidc", other)
	}
	command.MarkFlagsMutuallyExclusive("print", "merge", "out")
	return command
}

func (r issued) until() string {
	if r.Expires.IsZero() {
		return "whoever logs in"
	}
	return r.User + " until " + r.Expires.Format("2006-01-02 15:04")
}

func (a *app) mergeKubeconfig(access kubeconfig.Access, path string, result issued) (err error) {
	result.Path = path
	if result.Context, result.Backup, err = access.Merge(path); err != nil {
		return provisioner.Refuse(err)
	}
	lines := []string{fmt.Sprintf("Added the context %s to %s, for %s.", result.Context, path, result.until())}
	if result.Backup != "" {
		lines = append(lines, "The file as it was is "+result.Backup+".")
	}
	return a.reportLines(result, append(lines, "To use it:", "  kubectl --kubeconfig "+shellWord(path)+" config use-context "+result.Context)...)
}

// parseLifetime reads a duration, or a number of days.
func parseLifetime(text string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	}
	lifetime, err := time.ParseDuration(text)
	if err != nil {
		return 0, provisioner.Refusef("--ttl %q is not a duration such as 8h or 30d", text)
	}
	return lifetime, nil
}

func shellWord(path string) string {
	if !strings.ContainsAny(filepath.ToSlash(path), " \t\n'\"$`\\!&;|<>()*?[]#{}") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
