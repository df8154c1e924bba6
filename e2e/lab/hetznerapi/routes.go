package hetznerapi

// routes is the part of the API that the lab serves, beneath /v1.
func (s *Server) routes() map[string]handler {
	return map[string]handler{
		"GET /actions":      s.listActions,
		"GET /actions/{id}": s.getAction,

		"GET /datacenters":  removedEndpoint,
		"GET /images":       s.listImages,
		"GET /locations":    s.listLocations,
		"GET /pricing":      s.getPricing,
		"GET /server_types": s.listServerTypes,

		"GET /servers":                        s.listServers,
		"POST /servers":                       s.createServer,
		"GET /servers/{id}":                   s.getServer,
		"PUT /servers/{id}":                   s.updateServer,
		"DELETE /servers/{id}":                s.deleteServer,
		"GET /servers/{id}/actions":           s.listServerActions,
		"POST /servers/{id}/actions/poweron":  s.power("start_server", false, true),
		"POST /servers/{id}/actions/poweroff": s.power("stop_server", true, false),
		"POST /servers/{id}/actions/reset":    s.power("reset_server", true, true),

		"POST /servers/{id}/actions/change_protection": s.protectServer,

		"GET /firewalls":         s.listFirewalls,
		"POST /firewalls":        s.createFirewall,
		"GET /firewalls/{id}":    s.getFirewall,
		"PUT /firewalls/{id}":    s.updateFirewall,
		"DELETE /firewalls/{id}": s.deleteFirewall,

		"POST /firewalls/{id}/actions/set_rules":             s.setRules,
		"POST /firewalls/{id}/actions/apply_to_resources":    s.applyFirewall,
		"POST /firewalls/{id}/actions/remove_from_resources": s.removeFirewall,

		"GET /placement_groups":         s.listGroups,
		"POST /placement_groups":        s.createGroup,
		"GET /placement_groups/{id}":    s.getGroup,
		"PUT /placement_groups/{id}":    s.updateGroup,
		"DELETE /placement_groups/{id}": s.deleteGroup,

		"GET /ssh_keys":         s.listKeys,
		"POST /ssh_keys":        s.createKey,
		"GET /ssh_keys/{id}":    s.getKey,
		"PUT /ssh_keys/{id}":    s.updateKey,
		"DELETE /ssh_keys/{id}": func(c *call) (reply, error) { return c.keys.remove(c) },

		"GET /networks":         s.listNetworks,
		"POST /networks":        s.createNetwork,
		"GET /networks/{id}":    s.getNetwork,
		"DELETE /networks/{id}": func(c *call) (reply, error) { return c.networks.remove(c) },

		"GET /volumes":         s.listVolumes,
		"POST /volumes":        s.createVolume,
		"GET /volumes/{id}":    s.getVolume,
		"DELETE /volumes/{id}": s.deleteVolume,

		"GET /load_balancers":         s.listBalancers,
		"POST /load_balancers":        s.createBalancer,
		"GET /load_balancers/{id}":    s.getBalancer,
		"DELETE /load_balancers/{id}": s.deleteBalancer,
	}
}

func removedEndpoint(*call) (reply, error) {
	return reply{}, fail("deprecated_api_endpoint", "API functionality was removed")
}
