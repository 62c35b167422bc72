package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// What the one host can hold of a single server.
const hostCores, hostRAM = 1000, 800_000

var (
	userData    = encoded(65535)
	personality = field{is: listOf[object](anObject), before: 57}

	bootSchema = serverSchema.with(schema{
		"name":                    {is: novaName, required: true},
		"flavorRef":               {is: shortText, required: true},
		"imageRef":                {is: either(oneOf(""), anID)},
		"key_name":                {is: novaName},
		"adminPass":               {is: shortText},
		"metadata":                {is: novaMetadata},
		"user_data":               {is: userData},
		"personality":             personality,
		"config_drive":            {is: boolean},
		"availability_zone":       {is: novaName},
		"min_count":               {is: between(1, 1)},
		"max_count":               {is: between(1, 1)},
		"tags":                    {is: listOf[string](novaTag), since: 52},
		"security_groups":         {is: listOf[object](record(schema{"name": {is: novaName}}))},
		"networks":                {is: either(oneOf("auto", "none"), listOf[object](record(nicSchema)))},
		"block_device_mapping":    {is: listOf[object](record(legacyDeviceSchema))},
		"block_device_mapping_v2": {is: listOf[object](record(deviceSchema))},
	})

	notInHostnames = regexp.MustCompile(`[^a-z0-9-]+`)
)

// A boot is a request for a server that has passed the API's checks.
type boot struct {
	server        object
	nics, devices []object
	groups        []string
}

func (n *nova) createServer(r *request) (any, error) {
	in, err := r.read("server", bootSchema, creating)
	if err != nil {
		return nil, err
	}
	var b boot
	if b.server, err = n.draftServer(r, in); err != nil {
		return nil, err
	}
	if b.nics, err = n.planNICs(r, in); err != nil {
		return nil, err
	}
	if b.groups, err = n.planGroups(r, in); err != nil {
		return nil, err
	}
	n.servers.put(b.server)
	if b.devices, err = n.planDevices(r, in, b.server); err != nil {
		return nil, err
	}
	n.cloud.later(func() { n.build(r, b) })
	return object{"server": object{
		"id": b.server.id(), "links": selfLinks(r.root() + serversPath + "/" + b.server.id()),
		"adminPass": cmp.Or(in.str("adminPass"), rand.Text()[:12]), "OS-DCF:diskConfig": b.server["OS-DCF:diskConfig"],
	}}, nil
}

func (n *nova) draftServer(r *request, in object) (object, error) {
	flavor, err := n.findFlavor(r, in.str("flavorRef"))
	if err != nil {
		return nil, asBadRequest(err)
	}
	group, err := n.hintedGroup(r)
	if err := cmp.Or(err, n.checkImage(r, in.str("imageRef"), flavor), n.checkKey(r, in), checkMetadata(in.child("metadata")),
		n.checkQuota(r.project, 1, flavor, nil)); err != nil {
		return nil, err
	}
	if cmp.Or(in.str("availability_zone"), zone) != zone {
		return nil, badRequest("The requested availability zone is not available")
	}
	if len(in.strs("tags")) > maxTags {
		return nil, badRequest(n.wording.invalid, "tags", "The list is too long.")
	}
	now := n.cloud.now.Format(isoTime)
	hostname := notInHostnames.ReplaceAllString(strings.NewReplacer(" ", "-", "_", "-", ".", "-").Replace(strings.ToLower(in.str("name"))), "")
	return object{
		"id": uuid.NewString(), "user_id": r.user, "created": now, "updated": now, vmState: "building", taskState: "scheduling",
		"description": nil, "key_name": nil, "metadata": object{}, "tags": union(in.strs("tags")), "locked": false, "hostId": "",
		"accessIPv4": "", "accessIPv6": "", "OS-DCF:diskConfig": "MANUAL", "OS-EXT-AZ:availability_zone": in.str("availability_zone"),
		"config_drive": map[bool]string{true: "True"}[in.flag("config_drive")], hostnameKey: strings.Trim(hostname, "-"), userDataKey: nil,
		"_project": r.project, "_flavor": flavor, "_group": group,
	}.with(storedForm(in.pick("name", "description", "hostname", "key_name", "metadata", "user_data", "imageRef",
		"accessIPv4", "accessIPv6", "OS-DCF:diskConfig"))), nil
}

// hintedGroup returns the ID of the server group that the scheduler hints name, if any.
func (n *nova) hintedGroup(r *request) (string, error) {
	body, err := r.json()
	id := cmp.Or(body.child("os:scheduler_hints").str("group"), body.child("OS-SCH-HNT:scheduler_hints").str("group"))
	if id == "" {
		return "", err
	}
	if _, err := n.findGroup(r, id); err != nil {
		return "", asBadRequest(err)
	}
	return id, nil
}

func (n *nova) checkImage(r *request, id string, flavor object) error {
	if id == "" {
		return nil
	}
	switch image, err := n.cloud.glance.find(r, id); {
	case err != nil:
		return badRequest("Image %s could not be found.", id)
	case image["status"] != "active":
		return badRequest("Image %s is not active.", id)
	case image.num("min_ram") > flavor.num("ram"):
		return badRequest("Flavor's memory is too small for requested image.")
	case image.num("min_disk") > flavor.num("disk"):
		return badRequest("Flavor's disk is smaller than the minimum size specified in image metadata.")
	}
	return nil
}

func (n *nova) checkKey(r *request, in object) error {
	if name := in.str("key_name"); name != "" && n.keyPairs.get(r.user+"/"+name) == nil {
		return badRequest("Invalid key_name provided.")
	}
	return nil
}

// checkQuota asks for more servers, and for the difference between two flavors.
func (n *nova) checkQuota(project string, servers int, flavor, former object) error {
	quota := n.quotas[project]
	if quota == nil {
		return nil
	}
	have := n.flavorsInUse(project)
	total := func(key string) int { return sum(have, key) + flavor.num(key) - former.num(key) }
	totals := map[string]int{"instances": len(have) + servers, "cores": total("vcpus"), "ram": total("ram")}
	for _, resource := range []string{"instances", "cores", "ram"} {
		if exceeds(quota, resource, totals[resource]) {
			return forbidden("Quota exceeded for %s: Requested a total of %d, but the limit is %d", resource, totals[resource], quota[resource])
		}
	}
	return nil
}

// build does what the scheduler and the host do after the API has answered. A failure leaves the server in ERROR.
func (n *nova) build(r *request, b boot) {
	if n.servers.get(b.server.id())[taskState] != "scheduling" {
		return
	}
	outcome := object{
		vmState: "active", taskState: nil, "hostId": stableID(host, r.project), "OS-EXT-AZ:availability_zone": zone,
		"OS-EXT-SRV-ATTR:host": host, "OS-SRV-USG:launched_at": n.cloud.now.Format(microTime),
	}
	if err := n.cloud.atomically(func() error { return n.spawn(r, b) }); err != nil {
		outcome = object{vmState: "error", taskState: nil, "fault": object{
			"code": http.StatusInternalServerError, "message": err.Error(), "created": n.cloud.now.Format(isoTime),
		}}
	}
	n.touch(b.server, outcome)
}

var errNoHost = errors.New("No valid host was found. ") //nolint:staticcheck // These are Nova's words.

func fitsHost(flavor object) bool {
	return flavor.num("vcpus") <= hostCores && flavor.num("ram") <= hostRAM
}

func (n *nova) spawn(r *request, b boot) error {
	if !fitsHost(b.server.child("_flavor")) {
		return errNoHost
	}
	if group := n.groups.get(b.server.str("_group")); group["policy"] == "anti-affinity" {
		placed := slices.DeleteFunc(n.servers.where("_group", group.id()), func(s object) bool { return s["hostId"] == "" })
		if len(placed) >= max(1, group.child("rules").num("max_server_per_host")) {
			return errNoHost
		}
	}
	for _, nic := range b.nics {
		if _, err := n.plug(r, b.server, nic, b.groups); err != nil {
			return fmt.Errorf("build of instance %s aborted: %w", b.server.id(), err)
		}
	}
	for _, device := range b.devices {
		if err := n.attachAtBoot(r, b.server, device); err != nil {
			return fmt.Errorf("build of instance %s aborted: %w", b.server.id(), err)
		}
	}
	return nil
}
