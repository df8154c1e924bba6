package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/contexts"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud/hetzner"
	"github.com/hk/hk/ui"
)

func (a *app) sshKeyCommand() *cobra.Command {
	return group("ssh-key", "Keep SSH keys by name, for hk cluster create --ssh-key", "  hk ssh-key add laptop\n  hk ssh-key list",
		a.sshKeyAddCommand(), a.sshKeyListCommand(), a.sshKeyDeleteCommand())
}

// onKey completes a command that takes a key's name, as an argument or by --name.
func onKey(command *cobra.Command, do func(command *cobra.Command, name string) error) *cobra.Command {
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return provisioner.Refusef("name the key: %s NAME", command.CommandPath())
		}
		return do(command, strings.TrimSpace(args[0]))
	}
	addNameFlag(command, "n")
	return command
}

func (a *app) sshKeyAddCommand() *cobra.Command {
	var private, public string
	command := onKey(&cobra.Command{
		Use:     "add NAME",
		Short:   "Name a key, and upload its public half to Hetzner unless that has it",
		Example: "  hk ssh-key add laptop\n  hk ssh-key add ci --private-key-path ~/.ssh/ci",
	}, func(command *cobra.Command, name string) error {
		if err := a.contexts().CheckKeyName(name); err != nil {
			return err
		}
		key, authorized, err := a.readKey(private, public)
		if err != nil {
			return provisioner.Refuse(err)
		}
		account, err := a.hetznerAccount()
		if err != nil {
			return err
		}
		there, err := hetzner.UploadKey(command.Context(), account, name, authorized)
		if err != nil {
			return err
		}
		key.Name, key.Fingerprint = name, there.Fingerprint
		if err := a.contexts().AddKey(key); err != nil {
			return err
		}
		fate := "It is in the Hetzner project now."
		if there.Reused {
			fate = "The Hetzner project has it already, as " + ui.Clean(there.Name) + "."
		}
		return a.reportLines(key, "Added the SSH key "+name+", which is "+key.PrivatePath+". "+fate)
	})
	command.Flags().StringVar(&private, "private-key-path", "", "the private key (default: the public one without .pub, else ~/.ssh/id_rsa, else your usual key)")
	command.Flags().StringVar(&public, "public-key-path", "", "the public key (default: taken from the private one)")
	return command
}

// readKey finds a key by the paths that were given, and returns its authorized_keys line too.
func (a *app) readKey(private, public string) (key contexts.Key, authorized string, err error) {
	options := a.manager.Keys
	if private = cmp.Or(private, strings.TrimSuffix(public, ".pub"), options.Path); private == "" {
		options.Path = "~/.ssh/id_rsa" // hetzner-kube's default
		usual := options.Files()
		if len(usual) == 0 {
			return key, "", provisioner.Refusef("there is no key in ~/.ssh: name one with --private-key-path, or make one with ssh-keygen")
		}
		private = usual[0]
	}
	if key.PrivatePath, err = lastingPath(private); err != nil {
		return key, "", err
	}
	if key.PublicPath, err = lastingPath(public); err != nil {
		return key, "", err
	}
	options.Path = key.PrivatePath
	authorized, err = options.PublicHalf(key.PublicPath)
	return key, authorized, err
}

// lastingPath returns a path that means the same from any folder.
func lastingPath(path string) (string, error) {
	if path == "" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, "~"+string(os.PathSeparator)) {
		return path, nil
	}
	return filepath.Abs(path)
}

func (a *app) sshKeyListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the keys that have a name here", Example: "  hk ssh-key list", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			keys, err := a.contexts().Keys()
			if err != nil {
				return err
			}
			rows := [][]string{{"NAME", "PRIVATE KEY", "FINGERPRINT"}}
			for _, key := range keys {
				rows = append(rows, []string{key.Name, key.PrivatePath, key.Fingerprint})
			}
			return a.report(keys, func() error { return ui.Table(a.out, rows) })
		},
	}
}

type sshKeyDeleteResult struct {
	Name    string `json:"name"`
	Removed bool   `json:"removedFromHetzner"`
}

func (a *app) sshKeyDeleteCommand() *cobra.Command {
	return onKey(&cobra.Command{
		Use:     "delete NAME",
		Short:   "Forget a key's name, and remove it from Hetzner if add put it there",
		Long:    "Forget a key's name, and remove it from Hetzner if add put it there. Its files stay, and servers still accept it.",
		Example: "  hk ssh-key delete laptop",
	}, func(command *cobra.Command, name string) error {
		key, err := a.contexts().Key(name)
		if err != nil {
			return err
		}
		removed := false
		if key.Fingerprint != "" {
			account, err := a.hetznerAccount()
			if err != nil {
				return err
			}
			if removed, err = hetzner.DeleteKey(command.Context(), account, name, key.Fingerprint); err != nil {
				return err
			}
		}
		if err := a.contexts().DeleteKey(name); err != nil {
			return err
		}
		where := " here. The Hetzner project is as it was, since hk did not put it there."
		if removed {
			where = ", here and in the Hetzner project."
		}
		return a.reportLines(sshKeyDeleteResult{name, removed}, "Deleted the SSH key "+name+where)
	})
}
