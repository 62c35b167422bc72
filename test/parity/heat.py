"""Heat's side: its verdict on a template, and a recording of what it builds."""
import itertools
import json
import pathlib
import re
import time
from typing import Any

import heatclient.client
import heatclient.exc
import openstack
from heatclient.common import template_utils

import guess
import project
from corpus import Source

STACK = "case"
# The lab's servers run no guest, so nothing would ever signal these.
SILENCED = ["OS::Heat::WaitCondition", "AWS::CloudFormation::WaitCondition", "OS::Heat::SwiftSignal"] + [
    f"OS::Heat::{form}Deployment{many}" for form in ("Software", "Structured") for many in ("", "s", "Group")]
# Heat builds these, but does not list them.
HIDDEN = {"OS::Neutron::RouterGateway", "OS::Nova::FloatingIP", "OS::Nova::FloatingIPAssociation"}
# Glance would download these from the template's URL.
DOWNLOADING = {"OS::Glance::Image", "OS::Glance::WebImage"}
SERVICE_UNAVAILABLE = "99001"


def client(cloud: openstack.connection.Connection) -> Any:
    return heatclient.client.Client("1", session=cloud.session, service_type="orchestration")


def one_line(reason: object) -> str:
    return re.sub(r"\s+|file://\S*/", " ", str(reason).split("Traceback")[0]).strip()[:400]


def fault(heat: Any, template: pathlib.Path) -> str:
    """What "openstack orchestration template validate" finds on a cloud that has every service, or ""."""
    try:
        files, body = template_utils.get_template_contents(str(template))
        heat.stacks.validate(template=body, files=files, ignore_errors=SERVICE_UNAVAILABLE)
    except (heatclient.exc.BaseException, OSError) as refusal:
        return one_line(refusal)
    return ""


def objection(heat: Any, source: Source) -> str:
    """Why Heat would not create a stack from the template, or "". It validates more deeply then, and builds nothing."""
    try:
        heat.stacks.preview(stack_name=STACK, **source.request({"parameters": guess.parameters(source), "resource_registry": source.registry}))
    except heatclient.exc.HTTPException as refusal:
        return one_line(refusal)
    return ""


def settle(heat: Any, *ends: str) -> Any:
    """The project's one stack once it has one of the statuses, or None once it is gone. A listing costs Heat least."""
    for pause in itertools.count(2):
        time.sleep(min(pause / 2, 5))
        stack = next(heat.stacks.list(), None)
        if stack is None or stack.stack_status in ends:
            return stack


def random_strings(heat: Any, stack_id: str) -> list[str]:
    found = []
    for resource in heat.resources.list(stack_id, nested_depth=5, filters={"type": "OS::Heat::RandomString"}):
        owner = next(link["href"] for link in resource.links if link["rel"] == "stack").rsplit("/", 1)[1]
        found.append(heat.resources.get(owner, resource.resource_name).attributes["value"])
    return found


def record(source: Source, available: set[str], file: pathlib.Path) -> tuple[str, str]:
    """Builds the template, writes what was made to file, and deletes the stack."""
    if lacking := source.types - available - HIDDEN - set(SILENCED) | source.types & DOWNLOADING:
        return "skipped", "needs " + " ".join(sorted(lacking))
    environment = {"parameters": guess.parameters(source),
                   "resource_registry": source.registry | dict.fromkeys(SILENCED, "OS::Heat::None")}
    needs = guess.needs(source)
    try:
        request = source.request(environment)
    except (heatclient.exc.CommandError, OSError) as refusal:
        return "refused", one_line(refusal)
    with project.borrowed(source.types, []) as place:
        place.provide(**needs)
        heat = client(place.cloud)
        try:
            stack_id = heat.stacks.create(stack_name=STACK, timeout_mins=15, **request)["stack"]["id"]
        except heatclient.exc.HTTPException as refusal:
            return "refused", one_line(refusal)
        stack = settle(heat, "CREATE_COMPLETE", "CREATE_FAILED")
        if stack.status == "COMPLETE":
            outputs = heat.stacks.get(stack_id).to_dict().get("outputs", [])
            file.write_text(json.dumps(place.world(source.types) | {
                "environment": environment, "needs": needs, "written": json.dumps(request, default=str),
                "outputs": {o["output_key"]: o["output_value"] for o in outputs if "output_error" not in o},
                "failed_outputs": {o["output_key"]: o["output_error"] for o in outputs if "output_error" in o},
                "random": random_strings(heat, stack_id) if "OS::Heat::RandomString" in source.types else [],
            }, indent=1, default=str))
        # Heat's engine can hang if it has to cancel the work that a failed stack still has under way.
        for _ in range(100):
            if stack.status == "COMPLETE" or not heat.resources.list(stack_id, nested_depth=5, filters={"status": "IN_PROGRESS"}):
                break
            time.sleep(3)
        heat.stacks.delete(stack_id)
        if settle(heat, "DELETE_FAILED"):
            raise RuntimeError(f"Heat cannot delete the stack, which {'was' if stack.status == 'COMPLETE' else 'was not'} built")
    return ("built", "") if stack.status == "COMPLETE" else ("failed", one_line(stack.stack_status_reason))
