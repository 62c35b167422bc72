"""Has cloud-init take the user data on stdin apart, and run its part handler. Usage: boot.py FOLDER

It runs no script and asks no data source. The handler saves its files in FOLDER/saved.
"""
import json
import os
import sys

from cloudinit import handlers, helpers, user_data, util
from cloudinit.settings import PER_INSTANCE

folder = sys.argv[1]
sys.path.insert(0, folder)
found = {"scripts": {}, "cloud_config": {}, "unhandled": []}
walk = {"handlers": helpers.ContentHandlers(), "handlerdir": folder, "handlercount": 0,
        "frequency": PER_INSTANCE, "excluded": [], "data": None}


def visit(data, filename, payload, headers):
    kind = headers["Content-Type"]
    if kind == "text/x-shellscript":
        found["scripts"][filename] = payload
    elif kind == "text/cloud-config":
        found["cloud_config"].update(util.load_yaml(payload))
    elif kind == "text/part-handler":
        handlers.walker_callback(data, filename, payload, headers)
        data["handlers"]["text/x-cfninitdata"].FOLDERS[:] = [os.path.join(folder, "saved")]
    elif kind in data["handlers"]:
        handlers.walker_callback(data, filename, payload, headers)
    elif payload and kind != "text/cloud-boothook":
        found["unhandled"].append(kind)


paths = helpers.Paths({"cloud_dir": folder, "run_dir": folder})
handlers.walk(user_data.UserDataProcessor(paths).process(sys.stdin.buffer.read()), visit, walk)
json.dump(found, sys.stdout)
