package sandbox

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// The keys of a server that say what it is doing.
const (
	vmState   = "OS-EXT-STS:vm_state"
	taskState = "OS-EXT-STS:task_state"
)

const (
	serversPath = "/v2.1/servers"
	hostnameKey = "OS-EXT-SRV-ATTR:hostname"
	userDataKey = "OS-EXT-SRV-ATTR:user_data"
	maxMetadata = 128
)

// serverSchema holds what create, update and rebuild all take.
var serverSchema = schema{
	"name":              {is: novaName},
	"description":       {is: nullable(shortText), since: 19},
	"hostname":          {is: matching(`[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?`), since: 90},
	"OS-DCF:diskConfig": {is: oneOf("AUTO", "MANUAL")},
	"accessIPv4":        {is: anAddress},
	"accessIPv6":        {is: anAddress},
}

func (n *nova) routeServers() {
	n.servers.routeListings(n.service, serversPath, "servers", serverListed, n.view, "id", "name", "links")
	n.route("POST "+serversPath, http.StatusAccepted, n.createServer)
	n.route("GET "+serversPath+"/{id}", http.StatusOK, at(n.findServer, n.reply))
	n.route("PUT "+serversPath+"/{id}", http.StatusOK, at(n.findServer, func(r *request, server object) (any, error) {
		in, err := r.read("server", serverSchema, updating)
		if err != nil {
			return nil, err
		}
		return n.reply(r, n.touch(server, storedForm(in)))
	}))
	n.route("DELETE "+serversPath+"/{id}", http.StatusNoContent, at(n.findServer, n.deleteServer))
	routeMetadata(n.service, serversPath+"/{id}/metadata", labelling{
		find: n.findServer, is: novaMetadata, deleted: http.StatusNoContent,
		set: func(r *request, server, metadata object) error {
			n.touch(server, object{"metadata": metadata})
			return cmp.Or(checkIdle(r, server, "update metadata", "active", "stopped"), checkMetadata(metadata))
		},
	})
	routeTags(n.service, serversPath+"/{id}/tags", tagging{
		find: n.findServer, is: novaTag,
		set: func(_ *request, server object, tags []string) error {
			n.touch(server, object{"tags": tags})
			return checkState(server, "update tag", "active", "stopped")
		},
	})
}

// storedForm renames the keys that a server shows under another name than it takes them.
func storedForm(in object) object {
	out := in.omit("hostname", "user_data", "imageRef", "adminPass", "personality", "preserve_ephemeral")
	for from, to := range map[string]string{"hostname": hostnameKey, "user_data": userDataKey, "imageRef": "_image"} {
		if in.has(from) {
			out[to] = in[from]
		}
	}
	return out
}

func (n *nova) touch(server, changes object) object {
	return n.servers.change(server.id(), changes.with(object{"updated": n.cloud.now.Format(isoTime)}))
}

func checkMetadata(metadata object) error {
	if len(metadata) > maxMetadata {
		return forbidden("Maximum number of metadata items exceeds %d", maxMetadata)
	}
	return nil
}

func checkState(server object, doing string, states ...string) error {
	if !slices.Contains(states, server.str(vmState)) {
		return conflict("Cannot '%s' instance %s while it is in vm_state %s", doing, server.id(), server[vmState])
	}
	return nil
}

func checkUnlocked(r *request, server object) error {
	if server.flag("locked") && !r.admin {
		return conflict("Instance %s is locked", server.id())
	}
	return nil
}

// checkIdle refuses a change to a server that is locked, busy, or in none of the states.
func checkIdle(r *request, server object, doing string, states ...string) error {
	if err := cmp.Or(checkUnlocked(r, server), checkState(server, doing, states...)); err != nil || server[taskState] == nil {
		return err
	}
	return conflict("Cannot '%s' instance %s while it is in task_state %s", doing, server.id(), server[taskState])
}

func statusOf(server object) string {
	byTask := map[string]string{"rebuilding": "REBUILD", "resize_prep": "RESIZE", "resize_reverting": "REVERT_RESIZE", "rebooting": "REBOOT"}
	byState := map[string]string{"building": "BUILD", "active": "ACTIVE", "stopped": "SHUTOFF", "resized": "VERIFY_RESIZE", "error": "ERROR"}
	return cmp.Or(byTask[server.str(taskState)], byState[server.str(vmState)])
}

// serverListed takes the filter on names as a regular expression, as Nova does.
func serverListed(r *request, server object) bool {
	if pattern := r.query.Get("name"); pattern != "" {
		if matches, _ := regexp.MatchString("(?i)"+pattern, server.str("name")); !matches {
			return false
		}
	}
	return r.lists(server.str("_project")) && r.wants("status", statusOf(server)) && r.wants("image", server.str("_image")) &&
		r.wants("flavor", server.child("_flavor").id()) && (r.version < 26 || r.wantsTags(server.strs("tags")))
}

func (n *nova) reply(r *request, server object) (any, error) {
	return object{"server": n.view(r, server)}, nil
}

func (n *nova) view(r *request, server object) object {
	flavor := server.child("_flavor")
	view := server.shown().with(object{
		"status": statusOf(server), "tenant_id": server["_project"], "image": "", "flavor": flavor.pick("id"),
		"links": selfLinks(r.root() + serversPath + "/" + server.id()), "addresses": n.addresses(server),
		"OS-EXT-STS:power_state": map[any]int{"active": 1, "resized": 1, "stopped": 4}[server[vmState]],
		"os-extended-volumes:volumes_attached": each(n.attachments.where("serverId", server.id()), func(a object) object {
			return object{"id": a["volumeId"], "delete_on_termination": a["delete_on_termination"]}
		}),
	})
	if server.str("_image") != "" {
		view["image"] = object{"id": server["_image"]}
	}
	if r.version >= 47 {
		view["flavor"] = flavor.pick("vcpus", "ram", "disk", "swap", "extra_specs").with(object{"original_name": flavor["name"], "ephemeral": flavor[ephemeralDisk]})
	}
	for _, port := range n.portsOf(server) {
		for _, id := range port.strs("security_groups") {
			view["security_groups"] = append(view.children("security_groups"), n.cloud.neutron.groups.get(id).pick("name"))
		}
	}
	if r.raw.Method != http.MethodGet || r.path("id") != "" {
		view["server_groups"] = pluck(n.groups.where("id", server.str("_group")), "id")
	}
	for key := range view {
		if strings.HasPrefix(key, "OS-EXT-SRV-ATTR:") && !r.admin && (key != hostnameKey || r.version < 90) {
			delete(view, key)
		}
	}
	return r.before(view, map[string]int{"locked": 9, "description": 19, "tags": 26, "server_groups": 71})
}

func (n *nova) addresses(server object) object {
	neutron, byNetwork := n.cloud.neutron, object{}
	for _, port := range n.portsOf(server) {
		name := neutron.networks.get(port.str("network_id")).str("name")
		add := func(kind string, o object, key string) {
			byNetwork[name] = append(byNetwork.children(name), object{
				"addr": o[key], "version": versionOf(o.addr(key)), "OS-EXT-IPS:type": kind, "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
			})
		}
		for _, ip := range port.children("fixed_ips") {
			add("fixed", ip, "ip_address")
		}
		for _, ip := range neutron.floatingIPs.where("port_id", port.id()) {
			add("floating", ip, "floating_ip_address")
		}
	}
	return byNetwork
}

// deleteServer takes with it the ports that Nova made, and the volumes that are marked to go.
func (n *nova) deleteServer(r *request, server object) (any, error) {
	if err := checkUnlocked(r, server); err != nil {
		return nil, err
	}
	n.touch(server, object{taskState: "deleting"})
	n.cloud.later(func() {
		for _, port := range n.portsOf(server) {
			n.unplug(r, port)
		}
		for _, a := range n.attachments.where("serverId", server.id()) {
			n.detach(a)
			if id := a.str("volumeId"); a.flag("delete_on_termination") {
				_, _ = n.cloud.cinder.deleteVolume(r, n.cloud.cinder.volumes.get(id)) // Nova only logs a refusal.
			}
		}
		n.servers.remove(server.id())
	})
	return nil, nil
}
