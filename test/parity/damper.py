"""Damper's side: it must build what Heat built, then plan nothing, then remove it all."""
import json
import os
import pathlib
import shutil
import subprocess

import difference
import heat
import project
from corpus import Source
from snapshot import Snapshot


def differences(recording: dict, build: dict) -> list[str]:
    # An output that Heat fails to compute has no value to compare with.
    outputs = {name: value for name, value in build["outputs"].items() if name not in recording["failed_outputs"]}
    want, got = Snapshot(recording, recording), Snapshot(build | {"outputs": outputs}, recording)
    return difference.of_objects(want.objects, got.objects) + difference.differences(want.outputs, got.outputs, "outputs")


def objection(binary: pathlib.Path, corpus: pathlib.Path, template: pathlib.Path) -> str:
    """Why "damper check" calls the template invalid, or ""."""
    done = subprocess.run([binary, "check", template, "--format", "json"], cwd=corpus, capture_output=True, text=True)
    findings = json.loads(done.stdout)["findings"]
    return next((each["message"] for each in findings if (each["rule"], each["severity"]) == ("invalid-template", "deny")), "")


class Failed(Exception):
    """A command of Damper's ended badly."""


def compare(binary: pathlib.Path, corpus: pathlib.Path, source: Source, file: pathlib.Path, folders: pathlib.Path) -> tuple[str, str]:
    """Leaves the environment, state, log and build in a folder named like the recording."""
    recording = json.loads(file.read_text())
    folder = folders.resolve() / file.stem
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    registry = {kind: os.path.relpath(target, folder) if target.startswith("/") else target
                for kind, target in recording["environment"]["resource_registry"].items()}
    (folder / "env.json").write_text(json.dumps(recording["environment"] | {"resource_registry": registry}, indent=1))
    template = ["-t", str(source.path), "-e", str(folder / "env.json"), "--policy", "audit"]

    def run(command: str, *options: str) -> str:
        done = subprocess.run([binary, command, *options, "--stack", heat.STACK, "--state", folder / "state"], cwd=corpus, timeout=1800,
                              env=os.environ | {"OS_CLIENT_CONFIG_FILE": str(folder / "clouds.yaml")}, capture_output=True, text=True)
        with (folder / "log").open("a") as log:
            log.write(f"$ damper {command}\n{done.stdout}{done.stderr}")
        if done.returncode:
            raise Failed(f"{command}: {heat.one_line((done.stdout if done.returncode == 2 else done.stderr)[-400:])}")
        return done.stdout

    faults: list[str] = []
    left: list[str] = []
    with project.borrowed(source.types, left) as place:
        place.provide(**recording["needs"])
        (folder / "clouds.yaml").write_text(json.dumps({"clouds": {"lab": {"auth": place.auth, "region_name": "RegionOne"}}}))
        try:
            run("apply", "--yes", "--listen", "127.0.0.1:0", *template)
            build = place.world(source.types) | {"outputs": json.loads(run("output", "--format", "json", "--show-secrets"))}
            (folder / "build.json").write_text(json.dumps(build, indent=1))
            faults += differences(recording, build)
            run("plan", "--exit-code", *template)
        except Failed as failure:
            faults.append(str(failure))
        try:
            run("destroy", "--yes")
        except Failed as failure:
            faults.append(str(failure))
    faults += [f"after destroy: {item}" for item in left]
    (folder / "faults").write_text("".join(fault + "\n" for fault in faults))
    return ("differs", faults[0]) if faults else ("same", "")
