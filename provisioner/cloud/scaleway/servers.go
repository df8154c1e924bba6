package scaleway

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	ipam "github.com/scaleway/scaleway-sdk-go/api/ipam/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/cloud/regional"
	tf "github.com/hk/hk/provisioner/terraform"
)

// server is an instance, with its address in the Private Network, which another API has.
type server struct {
	instance.Server
	private netip.Addr
}

func (s server) id() string { return string(s.Zone) + "/" + s.ID }

func (s server) tags() cloud.Tags { return tagsOf(s.Tags) }

func (s server) running() bool { return s.State == instance.ServerStateRunning }

func (s server) settled() bool {
	return s.State != instance.ServerStateStarting && s.State != instance.ServerStateStopping
}

// userDataKey is the one that cloud-init reads.
const userDataKey = "cloud-init"

func (d *driver) Servers() cloud.Handler[server] {
	return cloud.Handler[server]{
		Name: "instance", OwnerLabel: cloud.TagID, Found: &d.servers, Delete: d.deleteServer, HCL: d.writeServers,
		Identify: func(s server) cloud.Identity { return s.tags().Identity(s.id(), s.Name) },
		List: func(ctx context.Context) ([]server, error) {
			found, err := cloud.Gather(ctx, d.zones(), func(ctx context.Context, zone scw.Zone) ([]*instance.Server, error) {
				reply, err := d.instance.ListServers(&instance.ListServersRequest{
					Zone: zone, Project: &d.account.Project, Tags: d.selector(), Order: instance.ListServersRequestOrderCreationDateAsc,
				}, pages(ctx)...)
				return orEmpty(reply).Servers, err
			})
			if err != nil {
				return nil, err
			}
			return d.withAddresses(ctx, found...)
		},
	}
}

func (d *driver) withAddresses(ctx context.Context, found ...*instance.Server) (servers []server, err error) {
	request := &ipam.ListIPsRequest{Region: d.region, ProjectID: &d.account.Project, ResourceType: ipam.ResourceTypeInstancePrivateNic, OrderBy: ipam.ListIPsRequestOrderByCreatedAtAsc}
	var reply *ipam.ListIPsResponse
	if slices.ContainsFunc(found, func(s *instance.Server) bool { return len(s.PrivateNics) > 0 }) {
		if len(found) == 1 {
			request.ResourceID = &found[0].PrivateNics[0].ID
		}
		reply, err = ipam.NewAPI(d.client).ListIPs(request, pages(ctx)...)
	}
	for _, s := range found {
		ip := cloud.Find(orEmpty(reply).IPs, func(ip *ipam.IP) bool {
			return !ip.IsIPv6 && len(s.PrivateNics) > 0 && orEmpty(ip.Resource).ID == s.PrivateNics[0].ID
		})
		servers = append(servers, server{*s, cloud.Address(orEmpty(ip).Address.IP.String())})
	}
	return servers, err
}

func (d *driver) Machine(s server) provisioner.Machine {
	m := s.tags().Machine(s.id(), s.CommercialType, string(s.Zone))
	m.Address = cloud.Address(orEmpty(cloud.Find(s.PublicIPs, func(ip *instance.ServerIP) bool { return ip.Family == instance.ServerIPIPFamilyInet })).Address.String())
	m.Private, m.Running, m.Created = netip.PrefixFrom(s.private, 32), s.running(), *orEmpty(s.CreationDate)
	m.Uncertain = !m.Running && s.State != instance.ServerStateStopped && s.State != instance.ServerStateStoppedInPlace
	m.Open, m.ProviderID = orEmpty(s.SecurityGroup).Name == d.Name(cloud.SSHRuleKey), "scaleway://instance/"+s.id()
	return m
}

func (d *driver) Get(ctx context.Context, id string) (server, error) {
	zone, uuid, _ := strings.Cut(id, "/")
	reply, err := d.instance.GetServer(&instance.GetServerRequest{Zone: scw.Zone(zone), ServerID: uuid}, scw.WithContext(ctx))
	if err != nil {
		return server{}, err
	}
	found, err := d.withAddresses(ctx, reply.Server)
	return found[0], err
}

func (d *driver) until(ctx context.Context, s server, what string, reached func(server) bool) (now server, err error) {
	err = cloud.Await(ctx, "it "+what, func(ctx context.Context) (_ bool, err error) { now, err = d.Get(ctx, s.id()); return reached(now), err })
	return now, err
}

// serverWords adds the tag from which Scaleway's images take a key for root.
func (d *driver) serverWords(tags cloud.Tags) []string {
	key, _ := d.Key()
	return append(words(tags), "AUTHORIZED_KEY="+strings.ReplaceAll(key, " ", "_"))
}

// Order makes an instance that is off. Its address is a dynamic one, which cannot outlive it.
func (d *driver) Order(ctx context.Context, order provisioner.Order, offer cloud.Offer) (server, error) {
	zone := scw.Zone(offer.Location)
	// The SDK would look a label up by itself, without a way to stop it.
	image, err := d.findImage(ctx, zone, offer)
	if err != nil {
		return server{}, err
	}
	reply, err := d.instance.CreateServer(&instance.CreateServerRequest{
		Zone: zone, Name: order.Node, CommercialType: offer.Type, Image: &image, DynamicIPRequired: new(true), Tags: d.serverWords(d.ServerTags(order, offer.Quote)),
		SecurityGroup: new(d.firewall(zone, order.Open).ID),
		Volumes:       map[string]*instance.VolumeServerTemplate{bootIndex: {VolumeType: instance.VolumeVolumeTypeSbsVolume, Size: new(scw.Size(offer.Size.DiskGiB) * scw.GB)}},
	}, scw.WithContext(ctx))
	return server{Server: *orEmpty(orEmpty(reply).Server)}, err
}

// Await gives a new instance all that an order cannot, and starts it.
func (d *driver) Await(ctx context.Context, s server) (server, error) {
	s, err := d.until(ctx, s, "to settle", server.settled)
	if err != nil || s.running() {
		return s, err
	}
	if err = d.finish(ctx, s); err == nil {
		err = d.Power(ctx, s, cloud.Start)
	}
	if errors.Is(err, provisioner.ErrSoldOut) || errors.Is(err, provisioner.ErrQuota) {
		return s, provisioner.Mark(err, cloud.ErrFailedServer)
	} else if err != nil {
		return s, err
	}
	return d.until(ctx, s, "to get its addresses", func(s server) bool { return s.private.IsValid() && len(s.PublicIPs) > 0 })
}

// finish sets the user data last, so that an instance with any is whole.
func (d *driver) finish(ctx context.Context, s server) error {
	if d.Machine(s).HostKey != d.Placing.HostKey {
		reply, err := d.instance.ListServerUserData(&instance.ListServerUserDataRequest{Zone: s.Zone, ServerID: s.ID}, scw.WithContext(ctx))
		if err == nil && !slices.Contains(reply.UserData, userDataKey) {
			err = provisioner.Mark(errors.New("its order was interrupted before it had a host key"), cloud.ErrFailedServer)
		}
		return err
	}
	if err := d.tagVolume(ctx, s); err != nil {
		return err
	}
	_, err := cloud.Converge(ctx, func() []cloud.Change {
		return cloud.If(len(s.PrivateNics) == 0, cloud.Repair(func(ctx context.Context) error {
			return failure(d.instance.CreatePrivateNIC(&instance.CreatePrivateNICRequest{Zone: s.Zone, ServerID: s.ID, PrivateNetworkID: d.network().ID}, scw.WithContext(ctx)))
		}, "attach it to the Private Network"))
	}, func(ctx context.Context, _ bool) (err error) {
		s, err = d.until(ctx, s, "to be attached", func(s server) bool {
			return len(s.PrivateNics) == 0 || s.PrivateNics[0].State != instance.PrivateNICStateSyncing
		})
		return err
	})
	if err != nil { // a card that has failed is not listed, and cannot be made again
		return provisioner.Mark(err, cloud.ErrFailedServer)
	}
	return d.instance.SetServerUserData(&instance.SetServerUserDataRequest{Zone: s.Zone, ServerID: s.ID, Key: userDataKey, Content: strings.NewReader(d.Placing.UserData)}, scw.WithContext(ctx))
}

// act waits for the action to end. An action that is sent again after a lost reply is turned down, so the state decides.
func (d *driver) act(ctx context.Context, s server, action instance.ServerAction, wanted instance.ServerState) error {
	_, refusal := d.instance.ServerAction(&instance.ServerActionRequest{Zone: s.Zone, ServerID: s.ID, Action: action}, scw.WithContext(ctx))
	s, err := d.until(ctx, s, "to finish that", server.settled)
	switch {
	case err != nil, s.State == wanted && (refusal == nil || action != instance.ServerActionReboot):
		return err
	case refusal != nil:
		return refusal
	}
	return fmt.Errorf("it is %s", s.State)
}

func (d *driver) Power(ctx context.Context, s server, change cloud.Power) error {
	switch {
	case change == cloud.Stop:
		return d.act(ctx, s, instance.ServerActionPoweroff, instance.ServerStateStopped)
	case change == cloud.Cycle && s.running():
		return d.act(ctx, s, instance.ServerActionReboot, instance.ServerStateRunning)
	}
	return d.act(ctx, s, instance.ServerActionPoweron, instance.ServerStateRunning)
}

// deleteServer marks the boot volume first, since that outlives its instance.
func (d *driver) deleteServer(ctx context.Context, s server) error {
	s, err := d.until(ctx, s, "to settle", server.settled)
	if err == nil {
		err = d.tagVolume(ctx, s)
	}
	if err == nil && s.State == instance.ServerStateStopped {
		err = d.instance.DeleteServer(&instance.DeleteServerRequest{Zone: s.Zone, ServerID: s.ID}, scw.WithContext(ctx))
	} else if err == nil {
		err = d.act(ctx, s, instance.ServerActionTerminate, "gone")
	}
	if boot := s.Volumes[bootIndex]; boot != nil && cloud.UnlessGone(err) == nil {
		return d.deleteVolume(ctx, s.Zone, boot.ID)
	}
	return err
}

func (d *driver) Label(ctx context.Context, s server, label cloud.Label, value string) error {
	next := append(cloud.Without(s.Tags, words(s.tags())), words(s.tags().With(cloud.TagOf(label, value)))...)
	if !cloud.Differ(s.Tags, next) {
		return nil
	}
	return failure(d.instance.UpdateServer(&instance.UpdateServerRequest{Zone: s.Zone, ServerID: s.ID, Tags: &next}, scw.WithContext(ctx)))
}

func (d *driver) writeServers(m *tf.Module) {
	for _, s := range d.Machines {
		block := m.Resource("scaleway_instance_server", s.Node).Set("name", tf.Text(s.Node)).Set("zone", tf.Text(s.Location)).Set("type", tf.Text(s.Type)).
			Set("image", tf.Text(labels[s.Image])).Set("enable_dynamic_ip", tf.Bool(true)).Set("tags", tf.Texts(d.serverWords(d.ModuleTags(s))...)).
			Set("security_group_id", tf.Address("scaleway_instance_security_group", d.Cluster.Name, s.Location).Ref("id"))
		block.Nested("root_volume").Set("volume_type", tf.Text("sbs_volume")).Set("size_in_gb", tf.Number(regional.PoolOf[regional.ZonalPool](d.pools, s.Pool).DiskGiB()))
		block.Nested("private_network").Set("pn_id", d.networkBlock().Ref("id"))
		block.Settle("image", "root_volume")
		m.Node(s.Node, tf.First(block.Ref(), "public_ips", "address"))
	}
}
