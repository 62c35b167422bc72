"""Finds where two snapshots differ."""
import os
import re
from typing import Any

# Lists whose order the cloud does not keep.
UNORDERED = ("security_group_rules", "security_groups", "tags", "fixed_ips", "allowed_address_pairs", "routes", "host_routes",
             "allocation_pools", "sub_ports", "volumes", "members", "extra_dhcp_opts", "external_fixed_ips", "records")
RANDOM = re.compile("<random text of (\\d+)>")


def random_text(length: int) -> str:
    """Stands, on Heat's side, for any text of that length."""
    return f"<random text of {length}>"


def differences(heat: Any, damper: Any, path: str) -> list[str]:
    if isinstance(heat, dict) and isinstance(damper, dict):
        if any(RANDOM.search(str(key)) for key in heat):
            return unordered([list(pair) for pair in heat.items()], [list(pair) for pair in damper.items()], path)
        return [found for key in heat | damper
                for found in differences(heat.get(key, "<absent>"), damper.get(key, "<absent>"), f"{path}.{key}")]
    if isinstance(heat, list) and isinstance(damper, list):
        if path.endswith(UNORDERED):
            return unordered(heat, damper, path)
        if len(heat) == len(damper):
            return [found for i, pair in enumerate(zip(heat, damper)) for found in differences(*pair, f"{path}[{i}]")]
    if isinstance(heat, str) and isinstance(damper, str):
        return [] if fits(heat, damper) else [contrast(heat, damper, path)]
    same = heat == damper and isinstance(heat, bool) == isinstance(damper, bool)
    return [] if same else [f"{path}: Heat has {heat!r:.200}, Damper {damper!r:.200}"]


def fits(heat: str, damper: str) -> bool:
    pieces = RANDOM.split(heat)
    if len(pieces) == 1:
        return heat == damper
    return bool(re.fullmatch("".join(f".{{{piece}}}" if i % 2 else re.escape(piece) for i, piece in enumerate(pieces)), damper))


def contrast(heat: str, damper: str, path: str) -> str:
    start = max(len(os.path.commonprefix([heat, damper])) - 40, 0)
    return f"{path}: Heat has {heat[start:start + 200]!r}, Damper {damper[start:start + 200]!r}"


def unordered(heat: list, damper: list, path: str) -> list[str]:
    """Pairs equal items off, and compares each that is left with the nearest one."""
    spare, unmatched = list(damper), []
    for item in heat:
        twin = next((i for i, other in enumerate(spare) if item == other or not differences(item, other, path + "[]")), None)
        if twin is None:
            unmatched.append(item)
        else:
            del spare[twin]
    found = []
    for item in unmatched:
        if not spare:
            found.append(f"{path}: Damper lacks {item!r:.200}")
            continue
        misses = [differences(item, other, path + "[]") for other in spare]
        nearest = min(range(len(spare)), key=lambda i: len(misses[i]))
        found += misses[nearest]
        del spare[nearest]
    return found + [f"{path}: Damper adds {item!r:.200}" for item in spare]


def of_objects(heat: list[dict], damper: list[dict]) -> list[str]:
    def of_kind(objects: list[dict], kind: str) -> list[dict]:
        return [item for item in objects if item["kind"] == kind]

    return [found for kind in sorted({item["kind"] for item in heat + damper})
            for found in unordered(of_kind(heat, kind), of_kind(damper, kind), kind)]
