"""Finds the templates of a corpus, and reads each with its files the way Heat's own client does."""
import functools
import os
import pathlib
import re
import urllib.request
from typing import Any, Iterator

import yaml
from heatclient.common import template_utils

# The client would fetch any URL that a template names. Let it open files only.
_files_only = urllib.request.OpenerDirector()
_files_only.add_handler(urllib.request.FileHandler())
_files_only.add_handler(urllib.request.UnknownHandler())
urllib.request.install_opener(_files_only)


def templates(corpus: pathlib.Path) -> list[pathlib.Path]:
    return [path for path in sorted(corpus.rglob("*")) if path.is_file() and b"heat_template_version" in path.read_bytes()]


@functools.cache
def document(path: pathlib.Path) -> dict:
    """The file as plain data; empty if it is no YAML map."""
    try:
        data = yaml.load(path.read_bytes(), yaml.CSafeLoader)
    except (OSError, ValueError, yaml.YAMLError):
        return {}
    return data if isinstance(data, dict) else {}


def pairs(node: Any) -> Iterator[tuple[Any, Any]]:
    """Every key and its value, at any depth."""
    if isinstance(node, dict):
        yield from node.items()
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from pairs(child)


@functools.cache
def registries(repository: pathlib.Path) -> list[tuple[pathlib.Path, dict]]:
    found = [(path, document(path).get("resource_registry")) for path in sorted(repository.rglob("*"))
             if path.suffix in (".yaml", ".yml", ".env")]
    return [(path, registry) for path, registry in found if isinstance(registry, dict)]


class Source:
    """A template, the templates nested in it, and the custom types that its repository's environments define for it."""

    def __init__(self, corpus: pathlib.Path, path: pathlib.Path) -> None:
        self.path = path
        self.registry: dict[str, str] = {}
        self.types: set[str] = set()
        self.closure: list[pathlib.Path] = []
        repository = corpus / path.relative_to(corpus).parts[0]
        self._nearest = sorted(registries(repository), key=lambda found: -len(os.path.commonpath([found[0], path])))
        self._follow(path)

    def _follow(self, path: pathlib.Path) -> None:
        if path in self.closure:
            return
        self.closure.append(path)
        for key, kind in pairs(document(path).get("resources")):
            if key != "type" or not isinstance(kind, str):
                continue
            if "::" in kind and kind not in self.registry and (target := self._defined(kind)):
                self.registry[kind] = target
            if nested := self.nested(path, kind):
                self._follow(nested)
            elif "::" in kind:
                self.types.add(self.registry.get(kind, kind))

    def _defined(self, kind: str) -> str | None:
        if re.match(r"(OS::(Heat|Neutron|Cinder|Octavia)::\w+|OS::Nova::Server)$", kind):
            return None
        for environment, registry in self._nearest:
            target = registry.get(kind)
            if isinstance(target, str) and (file := environment.parent / target).is_file():
                return str(file.resolve())
            if isinstance(target, str) and re.fullmatch(r"OS(::\w+)+", target):
                return target
        return None

    def nested(self, inside: pathlib.Path, kind: str) -> pathlib.Path | None:
        """The template that a resource type stands for."""
        path = inside.parent / self.registry.get(kind, kind)
        return path.resolve() if path.suffix in (".yaml", ".template") and path.is_file() else None

    def named(self, key: str) -> list[str]:
        """The literal values of a key, such as the images that the templates ask for."""
        return sorted({value for path in self.closure for name, value in pairs(document(path))
                       if name == key and isinstance(value, str) and value.strip()})

    def weight(self) -> int:
        """Roughly how much there is to build."""
        return sum(len(re.findall(r"OS::(?:Nova|Neutron|Cinder)::", path.read_text(errors="replace"))) for path in self.closure)

    def request(self, environment: dict) -> dict:
        """What the client sends to Heat."""
        files, template = template_utils.get_template_contents(str(self.path))
        registry = dict(environment["resource_registry"])
        template_utils.resolve_environment_urls(registry, files, "file:///")
        return {"template": template, "files": files, "environment": environment | {"resource_registry": registry}}
