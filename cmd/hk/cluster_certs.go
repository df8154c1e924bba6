package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/provisioner/pki"
	"github.com/hk/hk/ui"
)

func (a *app) certsCommand() *cobra.Command {
	list := a.onCluster(&cobra.Command{
		Use:     "list [NAME]",
		Short:   "List every node's certificates, and when they expire",
		Example: "  hk cluster certs list shop",
	}, func(command *cobra.Command, name string) error {
		all, err := a.manager.Certificates(command.Context(), name)
		if err != nil {
			return err
		}
		ui.Warnings(a.errOut, all.Warnings)
		return a.report(all, func() error { return ui.Certificates(a.out, all.Certificates) })
	})

	var f changeFlags
	renew := a.onCluster(&cobra.Command{
		Use:     "renew [NAME]",
		Short:   "Give each node in turn new certificates, also after the old ones have expired",
		Example: "  hk cluster certs renew shop",
	}, func(command *cobra.Command, name string) error {
		return a.request(command, &f, name, ops.RenewCertificates())
	})
	f.add(renew)
	f.addBatches(renew)
	return group("certs", "List and renew certificates", list.Example, list, renew)
}

func (a *app) rotateCommand() *cobra.Command {
	return group("rotate", "Replace a root secret on a live cluster", "  hk cluster rotate ca shop",
		a.rotation(pki.CAs, "Replace every CA, which ends all kubeconfigs that exist"),
		a.rotation(pki.ServiceAccountKey, "Replace the key that signs service account tokens, which ends all copies of tokens"),
		a.rotation(pki.EncryptionKey, "Replace the key that encrypts Secrets in etcd"))
}

func (a *app) rotation(secret pki.Secret, short string) *cobra.Command {
	var f changeFlags
	command := a.onNamed(&cobra.Command{
		Use: string(secret) + " NAME", Short: short, Example: "  hk cluster rotate " + string(secret) + " shop",
	}, 1, func(command *cobra.Command, args []string) error {
		return a.request(command, &f, args[0], ops.Rotate(secret))
	})
	f.add(command)
	f.addBatches(command)
	return command
}
