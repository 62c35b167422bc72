"""Guesses, from how a template uses each parameter, values that exist in the lab."""
import itertools
import pathlib
import re
from typing import Any

from corpus import Source, document

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHryb/8epeZJ7iEJ5AKVKUruyfHfmIOoS7mOWSZzQ+6i parity"
# By the property that the parameter feeds, or by its custom constraint. These replace a default.
BY_USE = {
    "image": "cirros", "image_id": "cirros", "glance.image": "cirros", "flavor": "m1.small", "nova.flavor": "m1.small",
    "key_name": "lab", "nova.keypair": "lab", "availability_zone": "nova", "volume_type": "__DEFAULT__", "cinder.vtype": "__DEFAULT__",
    "floating_network": "public", "floating_network_id": "public", "external_gateway_info": "public",
    "network": "private", "network_id": "private", "uuid": "private",
    "subnet": "private-subnet", "subnet_id": "private-subnet", "vip_subnet": "private-subnet",
    "router": "router", "router_id": "router", "security_groups": "default", "security_group": "default", "public_key": PUBLIC_KEY,
    "ImageId": "cirros", "InstanceType": "m1.small", "KeyName": "lab",
}
EXTERNAL = ("floating_network", "floating_network_id", "external_gateway_info")
# For parameters with no default. Each call gets a number of its own, so that ranges do not overlap.
WHEN_UNSET = {
    "cidr": "10.{}.0.0/24", "net_cidr": "10.{}.0.0/24", "remote_ip_prefix": "192.0.2.0/24", "dns_nameservers": "192.0.2.53",
    "ip_address": "10.200.1.{}", "fixed_ip": "10.200.1.{}", "ip_addr": "10.200.1.{}", "address": "10.200.1.{}",
    "size": "1", "volume_size": "1", "count": "2", "timeout": "600", "protocol": "tcp", "protocol_port": "80",
    "port_range_min": "22", "port_range_max": "22", "policies": "soft-anti-affinity", "vnic_type": "normal",
    "shared": "false", "admin_state_up": "true", "network_type": "vlan", "physical_network": "physnet1", "segmentation_id": "{}",
}
# The last resort for text whose use is hidden behind functions: the first pattern that its name matches.
BY_NAME = {
    r"cidr": "10.200.0.0/16", r"url": "http://192.0.2.1/a/b/c/d/e/f/g/h.tar.gz", r"subnets?(_id|_name)?s?$": "private-subnet",
    r"security_?groups?(_id)?s?$": "default", r"(external|public|floating)_net(work)?(_id|_name)?$": "public",
    r"net(work)?(_vlan)?(_id|_name)?s?$": "private", r"image": "cirros", r"flavor": "m1.small", r"key_?(name|pair)": "lab",
}
BY_TYPE = {"number": 1, "boolean": False, "json": {}, "comma_delimited_list": "one,two", "string": "lab-value1"}


def declared(template: pathlib.Path) -> dict[str, dict]:
    return {name: spec for name, spec in (document(template).get("parameters") or {}).items() if isinstance(spec, dict)}


def constraints(spec: dict, kind: str) -> list:
    return [c[kind] for c in spec.get("constraints") or [] if isinstance(c, dict) and kind in c]


def uses(source: Source, template: pathlib.Path, depth: int = 0) -> dict[str, str]:
    """Maps each parameter to the property that it feeds, following nested templates."""
    found: dict[str, str] = {}

    def walk(node: Any, key: str, inner: dict[str, str]) -> None:
        if isinstance(node, list):
            for item in node:
                walk(item, key, inner)
        if not isinstance(node, dict):
            return
        name = node.get("get_param")
        if isinstance(name, list) and len(name) == 2 and not isinstance(name[1], str):
            name = name[0]  # One item of a list.
        if isinstance(name, str) and (key in BY_USE or key in WHEN_UNSET) and found.get(name) not in EXTERNAL:
            found[name] = key
        kind = str(node.get("type"))
        if depth < 5 and "\n" not in kind and len(kind) < 200 and (nested := source.nested(template, kind)):
            inner = uses(source, nested, depth + 1)
        for name, child in node.items():
            external = key == "external_gateway_info" or (kind == "OS::Neutron::RouterGateway" and name == "properties")
            walk(child, "external_gateway_info" if external and not str(name).startswith("router") else inner.get(name, name), inner)

    walk(document(template).get("resources"), "", {})
    for name, spec in declared(template).items():
        for custom in constraints(spec, "custom_constraint"):
            found.setdefault(name, str(custom).removeprefix("neutron."))
    return found


def fitting(spec: dict) -> Any:
    """A value of the parameter's type, inside its range or length."""
    for limits in constraints(spec, "range"):
        return limits.get("min", min(1, limits.get("max", 1)))
    if spec.get("type") == "string" and (constraints(spec, "length") or constraints(spec, "allowed_pattern")):
        limits = (constraints(spec, "length") or [{}])[0]
        tries = [text.ljust(limits.get("min", 0), "x")[:limits.get("max")] for text in ("labvalue1", "Labvalue", "10.200.1.9", "10.99.0.0/24")]
        return next((text for text in tries if all(re.fullmatch(p, text) for p in constraints(spec, "allowed_pattern"))), tries[0])
    return BY_TYPE.get(spec.get("type"))


def parameters(source: Source) -> dict[str, Any]:
    used, values, numbers = uses(source, source.path), {}, itertools.count(70)
    for name, spec in declared(source.path).items():
        allowed = [choices[0] for choices in constraints(spec, "allowed_values") if choices]
        use = used.get(name)
        if use in BY_USE and allowed:
            values[name] = allowed[0]
        elif use in BY_USE:
            value = BY_USE[use]
            values[name] = {"json": [value], "comma_delimited_list": value if "security" in use else f"{value},{value}"}.get(spec.get("type"), value)
        elif spec.get("default") is not None:
            continue
        elif allowed:
            values[name] = allowed[0]
        elif use in WHEN_UNSET and spec.get("type") != "json":
            values[name] = WHEN_UNSET[use].format(next(numbers))
        elif spec.get("type") in ("string", "comma_delimited_list") and (
                text := next((text for pattern, text in BY_NAME.items() if re.search(pattern, name.lower())), None)):
            values[name] = text
        else:
            values[name] = fitting(spec)
    return values


def needs(source: Source) -> dict[str, list[str]]:
    """The images and flavors that the template insists on by name."""
    found = {"images": source.named("image") + source.named("cd_image"), "flavors": source.named("flavor")}
    used = uses(source, source.path)
    for name, spec in declared(source.path).items():
        if kind := {"cirros": "images", "m1.small": "flavors"}.get(BY_USE.get(used.get(name, ""))):
            found[kind] += [str(choices[0]) for choices in constraints(spec, "allowed_values") if choices]
    return found
