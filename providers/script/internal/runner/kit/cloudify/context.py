"""The ctx object."""

import atexit
import json
import logging
import os
import shlex
import sys
import traceback
from types import SimpleNamespace
from typing import Any, NoReturn, Optional

from .exceptions import NonRecoverableError, RecoverableError
from .instances import link
from .relay import ask, send


class Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        levels = (logging.ERROR, "error"), (logging.WARNING, "warning"), (logging.INFO, "info")
        ask("logger", next((name for number, name in levels if record.levelno >= number), "debug"), self.format(record))


class Operation(SimpleNamespace):
    def retry(self, message: Optional[str] = None, retry_after: Optional[float] = None) -> None:
        ask("operation", "retry", message, retry_after)


class Parameters(dict):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Context:
    def __init__(self, snapshot: dict) -> None:
        self.type = snapshot["type"]
        self.workflow_id = snapshot["workflow_id"]
        self.execution_id = snapshot["execution_id"]
        self.blueprint = SimpleNamespace(**snapshot["blueprint"])
        self.deployment = SimpleNamespace(**snapshot["deployment"])
        self.operation = Operation(**snapshot["operation"])
        self.logger = logging.Logger("ctx", logging.DEBUG)
        self.logger.addHandler(Handler())
        self._subjects = link(snapshot["subjects"])
        self._roles = snapshot["roles"]

    def _subject(self, role: str) -> SimpleNamespace:
        if role not in self._roles:
            raise NonRecoverableError("ctx has no {} in the operation of a {}".format(role, self.type))
        return self._subjects[self._roles[role]]

    node = property(lambda self: self._subject("instance").node)
    instance = property(lambda self: self._subject("instance").instance)
    source = property(lambda self: self._subject("source"))
    target = property(lambda self: self._subject("target"))

    def __call__(self, command: str) -> str:
        return send(*shlex.split(command))

    def returns(self, value: Any) -> None:
        ask("returns", value, {})

    def abort_operation(self, message: Optional[str] = None) -> NoReturn:
        ask("_end", "abort", message, None)
        sys.exit(1)

    def retry_operation(self, message: Optional[str] = None, retry_after: Optional[float] = None) -> NoReturn:
        ask("_end", "retry", message, retry_after)
        sys.exit(1)

    def get_resource(self, resource_path: str) -> str:
        return _fetch("get_resource", resource_path=resource_path)

    def get_resource_and_render(self, resource_path: str, template_variables: Optional[dict] = None) -> str:
        self._save()
        return _fetch("get_resource_and_render", resource_path=resource_path, template_variables=template_variables)

    def download_resource(self, resource_path: str, target_path: Optional[str] = None) -> str:
        return _fetch("download_resource", resource_path=resource_path, target_path=target_path)

    def download_resource_and_render(
        self, resource_path: str, target_path: Optional[str] = None, template_variables: Optional[dict] = None
    ) -> str:
        self._save()
        return _fetch(
            "download_resource_and_render", resource_path=resource_path, target_path=target_path, template_variables=template_variables
        )

    def _save(self) -> None:
        for subject in self._subjects.values():
            subject.instance.update()


def _fetch(function: str, **arguments: Any) -> str:
    return send(function, "@" + json.dumps(arguments, default=os.fspath))


def _on_exception(kind: type, error: BaseException, trace: Any) -> None:
    sys.__excepthook__(kind, error, trace)
    if isinstance(error, NonRecoverableError):
        ask("_end", "abort", str(error), None)
    elif isinstance(error, RecoverableError):
        ask("_end", "retry", str(error), error.retry_after)


def _on_exit() -> None:
    try:
        ctx._save()
    except Exception as error:  # Python would print it and still exit with 0
        traceback.print_exc()
        ask("_end", "abort", "the runtime properties cannot be saved: {}".format(error), None)


_snapshot = ask("_snapshot")
ctx = Context(_snapshot)
ctx_parameters = Parameters(_snapshot["inputs"])
sys.excepthook = _on_exception
atexit.register(_on_exit)
