package vpn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.zx2c4.com/wireguard/wgctrl"
	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"

	"github.com/hk/hk/wireguard"
)

// Allowed says why this process cannot set up an interface, or returns nil.
func Allowed() error {
	if os.Geteuid() != 0 {
		return errors.New("a network interface needs root: run this with sudo -E, or use hk cluster tunnel, which needs none")
	}
	return nil
}

// GiveBack lets a folder's owner have what root has written in it, as under sudo -E.
func GiveBack(folder string) error {
	var owner syscall.Stat_t
	if syscall.Stat(folder, &owner) != nil || owner.Uid == 0 {
		return nil //nolint:nilerr // nothing was written then
	}
	return filepath.WalkDir(folder+"/", func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Lchown(path, int(owner.Uid), int(owner.Gid)))
	})
}

// Up makes the interface, or brings the one that is there up to date.
func (i Interface) Up(ctx context.Context) error {
	link, err := find(i.Name)
	if err == nil {
		err = i.checkRoutes(link)
	}
	if err != nil {
		return err
	} else if link != nil {
		return i.configure(link)
	}
	if link, err = create(ctx, i.Name); err != nil {
		return err
	}
	if err := i.configure(link); err != nil {
		return errors.Join(err, netlink.LinkDel(link))
	}
	return nil
}

// Down removes an interface and its routes, and reports whether there was one.
func Down(name string) (bool, error) {
	link, err := find(name)
	if link == nil {
		return false, err
	}
	return true, netlink.LinkDel(link)
}

func find(name string) (netlink.Link, error) {
	link, err := netlink.LinkByName(name)
	if _, absent := errors.AsType[netlink.LinkNotFoundError](err); absent {
		return nil, nil
	}
	return link, err
}

// checkRoutes refuses to take over a range that the machine uses already, as for another cluster.
func (i Interface) checkRoutes(own netlink.Link) error {
	routes, err := netlink.RouteList(nil, netlink.FAMILY_V4)
	for _, route := range routes {
		to, _ := netip.ParsePrefix(route.Dst.String())
		// Default routes, also in the two halves that other VPNs use, are meant to be overruled.
		if to.Bits() > 1 && (own == nil || route.LinkIndex != own.Attrs().Index) && slices.ContainsFunc(i.Routes, to.Overlaps) {
			return fmt.Errorf("this machine has a route to %s already, which overlaps the cluster's ranges: take that down first, or use hk cluster tunnel", to)
		}
	}
	return err
}

func create(ctx context.Context, name string) (netlink.Link, error) {
	err := netlink.LinkAdd(&netlink.Wireguard{LinkAttrs: netlink.LinkAttrs{Name: name}})
	if errors.Is(err, syscall.EOPNOTSUPP) {
		// It goes to the background by itself, and ends with its interface.
		if err = exec.CommandContext(ctx, "wireguard-go", name).Run(); err != nil {
			err = fmt.Errorf("the kernel has no WireGuard, and wireguard-go did not start: %w", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("make the interface %s: %w", name, err)
	}
	return netlink.LinkByName(name)
}

func (i Interface) configure(link netlink.Link) error {
	client, err := wgctrl.New()
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	config := wgtypes.Config{PrivateKey: &i.Key, ReplacePeers: true, Peers: slices.Clone(i.Peers)}
	for n := range config.Peers {
		config.Peers[n].PersistentKeepaliveInterval = new(Keepalive)
	}
	problems := []error{
		netlink.LinkSetMTU(link, i.MTU), netlink.LinkSetUp(link), client.ConfigureDevice(i.Name, config),
		netlink.AddrReplace(link, &netlink.Addr{IPNet: new(wireguard.IPNet(netip.PrefixFrom(i.Address, 32)))}),
	}
	for _, to := range i.Routes {
		problems = append(problems, netlink.RouteReplace(&netlink.Route{LinkIndex: link.Attrs().Index, Dst: new(wireguard.IPNet(to)), Src: i.Address.AsSlice()}))
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("set up %s: %w", i.Name, err)
	}
	return nil
}
