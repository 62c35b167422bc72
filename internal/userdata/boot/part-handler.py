#part-handler
# Saves parts where Heat's guest tools look for them. Runs on Python 2 and 3.
import os

FOLDERS = ["/var/lib/heat-cfntools", "/var/lib/cloud/data"]


def list_types():
    return ["text/x-cfninitdata"]


def handle_part(data, ctype, filename, payload):
    if ctype not in list_types():
        return
    if not isinstance(payload, bytes):
        payload = payload.encode("utf-8")
    for folder in FOLDERS:
        if not os.path.isdir(folder):
            os.makedirs(folder, 0o700)
        path = os.path.join(folder, os.path.basename(filename))
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        with os.fdopen(os.open(path, flags, 0o600), "wb") as saved:
            saved.write(payload)
