"""Lends out projects of the lab, one for each build, and lists what they hold."""
import contextlib
import fcntl
import itertools
import json
import logging
import pathlib
import queue
import threading
from typing import IO, Iterator

import openstack

# Kind: service, path, key, and for a rare kind the prefix of the resource types that make it.
LISTINGS = {
    "network": ("network", "/networks", "networks", ""), "subnet": ("network", "/subnets", "subnets", ""),
    "port": ("network", "/ports", "ports", ""), "router": ("network", "/routers", "routers", ""),
    "floating_ip": ("network", "/floatingips", "floatingips", ""),
    "security_group": ("network", "/security-groups", "security_groups", ""),
    "trunk": ("network", "/trunks", "trunks", "OS::Neutron::Trunk"),
    "subnet_pool": ("network", "/subnetpools", "subnetpools", "OS::Neutron::SubnetPool"),
    "server_group": ("compute", "/os-server-groups", "server_groups", "OS::Nova::ServerGroup"),
    "volume": ("block_storage", "/volumes/detail", "volumes", ""),
    "balancer": ("load_balancer", "/lbaas/loadbalancers", "loadbalancers", "OS::Octavia"),
    "listener": ("load_balancer", "/lbaas/listeners", "listeners", "OS::Octavia"),
    "pool": ("load_balancer", "/lbaas/pools", "pools", "OS::Octavia"),
    "monitor": ("load_balancer", "/lbaas/healthmonitors", "healthmonitors", "OS::Octavia"),
    "zone": ("dns", "/zones", "zones", "OS::Designate"), "record_set": ("dns", "/recordsets", "recordsets", "OS::Designate"),
}
# A file for each project, locked while it is lent. It lives among the lab's data, so that a reset forgets both.
LEDGER = pathlib.Path("/var/lib/lab/parity")

logging.getLogger("keystoneauth").setLevel(logging.ERROR)  # Swift has no version document.
admin = openstack.connect("lab-admin")
_idle: queue.SimpleQueue = queue.SimpleQueue()
_flavors = threading.Lock()


def _get(service: openstack.proxy.Proxy, path: str, **query: str) -> dict:
    version = {"microversion": "2.64"} if service.service_type == "compute" else {}
    response = service.get(path, params=query, **version)
    response.raise_for_status()
    return response.json()


def reaches_cloud(types: set[str]) -> bool:
    return any(not kind.startswith("OS::Heat::") or kind in ("OS::Heat::Stack", "OS::Heat::InstanceGroup") for kind in types)


class Project:
    """A project with its own user, key pair, private network and router."""

    def __init__(self, name: str, ledger: IO[str]) -> None:
        self.auth = admin.config.auth | {"username": name, "project_name": name}
        self.cloud = openstack.connection.Connection(auth=self.auth, region_name="RegionOne")
        self._ledger = ledger
        public = admin.network.find_network("public")
        ledger.seek(0)
        if not (entry := ledger.read()):
            self._furnish(name, public.id)
        self.id = self.cloud.current_project_id
        self.furniture = json.loads(entry) if entry else list(self.objects(set()))
        if not entry:
            print(json.dumps(self.furniture), file=ledger, flush=True)
        self._shared = {public.id: {"kind": "network", "name": "public"}, public.subnet_ids[0]: {"kind": "subnet", "name": "public-subnet"}}
        self._shared |= {self.id: {"kind": "project", "name": ""}}
        self._shared |= {image.id: {"kind": "image", "name": image.name} for image in self.cloud.image.images()}
        self._flavors = {flavor.name for flavor in self.cloud.compute.flavors()}

    def _furnish(self, name: str, public: str) -> None:
        project = admin.identity.create_project(name=name, domain_id="default")
        user = admin.identity.create_user(name=name, password="lab", domain_id="default")
        admin.identity.assign_project_role_to_user(project, user, admin.identity.find_role("member"))
        network = self.cloud.network
        private = network.create_network(name="private")
        subnet = network.create_subnet(name="private-subnet", network_id=private.id, ip_version=4, cidr="10.200.0.0/16")
        router = network.create_router(name="router", external_gateway_info={"network_id": public})
        network.add_interface_to_router(router, subnet_id=subnet.id)
        self.cloud.compute.create_keypair(name="lab")

    def provide(self, images: list[str], flavors: list[str]) -> None:
        """Makes, for this project alone, the images and flavors that a template names."""
        for name in set(images) - {item["name"] for item in self._shared.values() if item["kind"] == "image"}:
            image = self.cloud.image.create_image(name, data=b"\0" * 1024, disk_format="raw", container_format="bare", allow_duplicates=True)
            self._shared[image.id] = {"kind": "image", "name": name}
        for name in set(flavors) - self._flavors:
            with _flavors:
                known = {flavor.name: flavor for flavor in admin.compute.flavors(is_public="none")}
                flavor = known.get(name) or admin.compute.create_flavor(name=name, ram=512, vcpus=1, disk=20, is_public=False)
            admin.compute.flavor_add_tenant_access(flavor, self.id)
            self._flavors.add(name)

    def objects(self, types: set[str]) -> dict[str, dict]:
        """What the project holds, by ID. Rare kinds are listed only if one of the types can make them."""
        def wanted(prefix: str) -> bool:
            return not prefix or any(kind.replace("Neutron::LBaaS", "Octavia").startswith(prefix) for kind in types)

        found = {}
        for kind, (service, path, key, prefix) in LISTINGS.items():
            if wanted(prefix):
                own = {"project_id": self.id} if service == "network" else {}
                found |= {item["id"]: item | {"kind": kind} for item in _get(getattr(self.cloud, service), path, **own)[key]}
        for pool in [key for key, item in found.items() if item["kind"] == "pool"]:
            members = _get(self.cloud.load_balancer, f"/lbaas/pools/{pool}/members")["members"]
            found |= {item["id"]: item | {"kind": "member", "pool_id": pool} for item in members}
        # Only the admin is shown a server's user data.
        servers = _get(admin.compute, "/servers/detail", all_tenants="1", project_id=self.id)["servers"]
        found |= {item["id"]: item | {"kind": "server"} for item in servers}
        for item in _get(self.cloud.compute, "/os-keypairs")["keypairs"]:
            found["keypair " + item["keypair"]["name"]] = item["keypair"] | {"kind": "keypair"}
        if wanted("OS::Swift") or wanted("AWS::S3"):
            for container in self.cloud.object_store.containers():
                headers = self.cloud.object_store.head(container.name).headers
                found["container " + container.name] = {key.lower(): text for key, text in headers.items()} | {"kind": "container", "name": container.name}
        return found

    def world(self, types: set[str]) -> dict[str, dict]:
        """What a build made, and under "given" what was there for it to use."""
        held = self.objects(types) if reaches_cloud(types) else {}
        return {"made": {key: item for key, item in held.items() if key not in self.furniture},
                "given": self._shared | {key: item for key, item in held.items() if key in self.furniture}}

    def untidy(self, types: set[str]) -> list[str]:
        """What differs from the project as it was furnished."""
        if not reaches_cloud(types):
            return []
        held = self.objects(types)
        lost = [f"lost {key}" for key in self.furniture if key not in held]
        return lost + [f"{item['kind']} {item.get('name', '')}" for key, item in held.items() if key not in self.furniture]


def _claim() -> Project:
    LEDGER.mkdir(exist_ok=True)
    for name in (f"parity-{number}" for number in itertools.count()):
        if (LEDGER / f"{name}.used").exists():
            continue
        ledger = (LEDGER / name).open("a+")
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(ledger, fcntl.LOCK_EX | fcntl.LOCK_NB)
            (LEDGER / f"{name}.used").touch()
            return Project(name, ledger)
        ledger.close()


@contextlib.contextmanager
def borrowed(types: set[str], left: list[str]) -> Iterator[Project]:
    """Lends a clean project, and afterwards adds to left what the borrower left in it. An untidy one is never lent again."""
    try:
        project = _idle.get_nowait()
    except queue.Empty:
        project = _claim()
    used = LEDGER / f"{project.auth['project_name']}.used"
    used.touch()
    yield project
    left += project.untidy(types)
    if not left:
        used.unlink()
        _idle.put(project)
