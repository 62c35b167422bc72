"""Nodes, their instances and the relationships between them."""

import json
from types import SimpleNamespace
from typing import Any, Callable, Dict, NoReturn, Optional

from .exceptions import NonRecoverableError
from .relay import ask


class Properties(dict):
    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NonRecoverableError("a node's properties are read-only")

    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple:
        return dict, (dict(self),)  # a copy is the script's to change


class RuntimeProperties(dict):
    """An assignment is sent at once; any other change, however deep, at the next one or when the script ends."""

    def __init__(self, instance: str, properties: dict) -> None:
        super().__init__(properties)
        self._instance = instance
        self._sent = self._encode()

    def __setitem__(self, key: str, value: Any) -> None:
        json.dumps(value, allow_nan=False)  # fail at the line that is at fault, and keep nothing of it
        super().__setitem__(key, value)
        self._set_changed()

    def __reduce__(self) -> tuple:
        return dict, (dict(self),)

    def _encode(self) -> Dict[str, str]:
        return {key: json.dumps(value) for key, value in self.items()}

    def _set_changed(self) -> None:
        """Sends only what differs, so that what the ctx command wrote meanwhile is kept."""
        now = self._encode()
        changed = {key: self[key] for key in now if now[key] != self._sent.get(key)}
        removed = [key for key in self._sent if key not in now]
        if changed or removed:
            ask("_store", self._instance, changed, removed)
        self._sent = now


class Instance:
    def __init__(self, data: dict) -> None:
        self.id = data["id"]
        self.host_ip = data["host_ip"]
        self.relationships: list = []
        self._properties = RuntimeProperties(self.id, data["runtime_properties"])

    @property
    def runtime_properties(self) -> RuntimeProperties:
        return self._properties

    @runtime_properties.setter
    def runtime_properties(self, properties: dict) -> None:
        properties = dict(properties)
        self._properties.clear()
        self._properties.update(properties)

    def update(self, on_conflict: Optional[Callable[[dict, dict], dict]] = None) -> None:
        if on_conflict:
            self.runtime_properties = on_conflict(dict(self._properties), self._stored())
        self._properties._set_changed()

    def refresh(self, force: bool = False) -> None:
        if not force:
            self.update()
        self._properties = RuntimeProperties(self.id, self._stored())

    def _stored(self) -> dict:
        return ask("_snapshot")["subjects"][self.id]["instance"]["runtime_properties"]


def link(subjects: dict) -> Dict[str, SimpleNamespace]:
    """Returns a node and an instance for each ID, with relationships that lead to one another."""
    linked = {}
    for name, data in subjects.items():
        node = SimpleNamespace(**dict(data["node"], properties=Properties(data["node"]["properties"])))
        linked[name] = SimpleNamespace(node=node, instance=Instance(data["instance"]))
    for name, data in subjects.items():
        for relationship in data["instance"]["relationships"]:
            linked[name].instance.relationships.append(SimpleNamespace(**dict(relationship, target=linked[relationship["target"]])))
    return linked
