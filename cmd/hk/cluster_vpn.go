package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/access"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/wireguard/vpn"
)

// vpnResult is the JSON result of the vpn commands.
type vpnResult struct {
	Interface string `json:"interface"`
	Address   string `json:"address,omitempty"`
	// Config is wg-quick's file, with the private key.
	Config string `json:"config,omitempty"`
}

func (a *app) vpnCommand() *cobra.Command {
	config := a.onCluster(&cobra.Command{
		Use:     "config [NAME]",
		Short:   "Print a wg-quick file, which holds a private key",
		Example: "  (umask 077; hk cluster vpn config shop >hk-shop.conf)",
	}, func(command *cobra.Command, name string) error {
		end, err := a.manager.VPN(command.Context(), name)
		if err != nil {
			return err
		}
		return a.reportLines(vpnResult{end.Name, end.Address.String(), end.Config()}, strings.TrimSuffix(end.Config(), "\n"))
	})
	up := a.onCluster(&cobra.Command{
		Use:     "up [NAME]",
		Short:   "Set up a local interface, or bring it up to date (Linux, root)",
		Example: "  sudo -E hk cluster vpn up shop",
	}, func(command *cobra.Command, name string) error {
		if err := vpn.Allowed(); err != nil {
			return provisioner.Refuse(err)
		}
		end, err := a.manager.VPN(command.Context(), name)
		if err = errors.Join(err, vpn.GiveBack(a.manager.Store.Home)); err == nil {
			err = end.Up(command.Context())
		}
		if err != nil {
			return err
		}
		return a.reportLines(vpnResult{Interface: end.Name, Address: end.Address.String()},
			fmt.Sprintf("%s is up as %s, and reaches nodes in %s, pods in %s and Services in %s.", end.Name, end.Address, end.Routes[0], end.Routes[1], end.Routes[2]))
	})
	down := a.onCluster(&cobra.Command{
		Use:     "down [NAME]",
		Short:   "Remove the local interface",
		Example: "  sudo -E hk cluster vpn down shop",
	}, func(_ *cobra.Command, name string) error {
		if err := vpn.Allowed(); err != nil {
			return provisioner.Refuse(err)
		}
		result := vpnResult{Interface: access.InterfaceName(name)}
		was, err := vpn.Down(result.Interface)
		if err != nil {
			return err
		}
		return a.reportLines(result, result.Interface+map[bool]string{true: " is down.", false: " was not up."}[was])
	})
	return group("vpn", "Reach nodes, pods and Services from this machine", "  sudo -E hk cluster vpn up shop", config, up, down)
}
