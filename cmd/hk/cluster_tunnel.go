package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/access"
	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/clustermanager/kubeconfig"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

func (a *app) tunnelCommand() *cobra.Command {
	var port uint16
	var ttl string
	command := a.onCluster(&cobra.Command{
		Use:   "tunnel [NAME]",
		Short: "Serve the API on a local port, until stopped",
		Long: `Serve the API on a local port, balanced over the masters that are ready, and
write a kubeconfig for it. It works whatever is closed, and needs no root.`,
		Example: "  hk cluster tunnel shop\n  hk cluster tunnel shop --port 6443",
	}, func(command *cobra.Command, name string) error {
		lifetime, err := parseLifetime(ttl)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return provisioner.Refusef("%w: choose another --port", err)
		}
		defer func() { _ = listener.Close() }()
		begin := func(access kubeconfig.Access) error {
			result := issued{User: access.User, Server: access.Servers[0].URL, Expires: time.Now().Add(lifetime).Truncate(time.Second), Path: a.manager.KubeconfigPath(name, "tunnel")}
			text, err := access.YAML()
			if err = cmp.Or(err, atomicfile.Write(result.Path, text, 0o600)); err != nil {
				return err
			} else if a.wantsJSON() {
				return json.NewEncoder(a.out).Encode(result) // one line, for a script that reads while this runs
			}
			return a.reportLines(result, "Serving the API of "+name+" at "+result.Server+", until Ctrl-C. In another terminal:", "  export KUBECONFIG="+shellWord(result.Path))
		}
		return a.manager.Tunnel(command.Context(), name, access.Identity{Lifetime: lifetime}, listener, begin, func(line string) { a.say(ui.Clean(line)) })
	})
	command.Flags().Uint16Var(&port, "port", 0, "the port on 127.0.0.1 (default: any that is free)")
	command.Flags().StringVar(&ttl, "ttl", "7d", "how long the kubeconfig lasts")
	return command
}
