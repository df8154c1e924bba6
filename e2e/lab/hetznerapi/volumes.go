package hetznerapi

import (
	"cmp"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// volume is only a record: its server sees no device.
type volume struct {
	record
	size     int
	location schema.Location
	server   *int64
}

func (v *volume) view() schema.Volume {
	return schema.Volume{
		ID: v.id, Name: v.name, Labels: v.labels, Created: v.created, Status: "available",
		Size: v.size, Location: v.location, Server: v.server,
		LinuxDevice: fmt.Sprintf("/dev/disk/by-id/scsi-0HC_Volume_%d", v.id),
	}
}

func (s *Server) listVolumes(c *call) (reply, error) {
	return list(s, c, "volumes", c.volumes.sorted(), (*volume).view)
}

func (s *Server) getVolume(c *call) (reply, error) {
	v, err := c.volumes.find(c)
	if err != nil {
		return reply{}, err
	}
	return ok(schema.VolumeGetResponse{Volume: v.view()})
}

func (s *Server) createVolume(c *call) (reply, error) {
	var req schema.VolumeCreateRequest
	err := c.decode(&req)
	if err != nil {
		return reply{}, err
	}
	v := &volume{size: req.Size, server: req.Server}
	switch {
	case req.Size < 10 || req.Size > 10240:
		err = invalid("size", "must be 10 to 10240 GB")
	case (req.Server == nil) == (req.Location == nil):
		err = invalid("location", "needs either a server or a location")
	case req.Location != nil:
		v.location, err = findLocation(cmp.Or(req.Location.Name, fmt.Sprint(req.Location.ID)))
	case c.servers[*req.Server] == nil:
		err = invalid("server", "server not found")
	default:
		v.location = c.servers[*req.Server].location
	}
	if err != nil {
		return reply{}, err
	}
	if v.record, err = c.volumes.draft(s.nextID(), req.Name, req.Labels); err != nil {
		return reply{}, err
	}
	c.volumes[v.id] = v
	action := s.formality(c.project, "create_volume", "volume", v.id, nil)
	return created(schema.VolumeCreateResponse{Volume: v.view(), Action: &action, NextActions: []schema.Action{}})
}

func (s *Server) deleteVolume(c *call) (reply, error) {
	if v := c.volumes[c.pathID()]; v != nil && v.server != nil {
		return reply{}, fail("resource_in_use", "volume %d is still attached to a server", v.id)
	}
	return c.volumes.remove(c)
}
