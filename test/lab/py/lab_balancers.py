"""An Octavia provider that balances nothing, but has real VIP ports and passes through the real states."""
import logging
import threading
import time

from octavia.api.drivers.driver_agent.driver_updater import DriverUpdater
from octavia.api.drivers.noop_driver.driver import NoopProviderDriver
from octavia.db import api, models
from octavia_lib.api.drivers import exceptions

# Parents first, so that a parent is never released while a child of the same request is still pending.
TABLES = {"loadbalancers": models.LoadBalancer, "listeners": models.Listener, "pools": models.Pool, "members": models.Member,
          "healthmonitors": models.HealthMonitor, "l7policies": models.L7Policy, "l7rules": models.L7Rule}
requested = threading.Event()


class NoBalancers(NoopProviderDriver):
    """Octavia loads its provider anew for each write, which is the cue to finish what is pending."""

    def __init__(self) -> None:
        super().__init__()
        requested.set()

    def create_vip_port(self, *args: object) -> None:
        raise exceptions.NotImplementedError()  # Octavia then makes the port in Neutron.


def finish_pending() -> None:
    """Reports success for every pending object, as a provider's agent would."""
    session = api.get_session()
    status: dict[str, list[dict]] = {name: [] for name in TABLES}
    for name, table in TABLES.items():
        for row in session.query(table).filter(table.provisioning_status.like("PENDING%")).all():
            if row.provisioning_status != "PENDING_DELETE":
                status[name].append({"id": row.id, "provisioning_status": "ACTIVE", "operating_status": "ONLINE"})
                continue
            status[name].append({"id": row.id, "provisioning_status": "DELETED"})
            if name == "loadbalancers":
                status["listeners"] += [{"id": child.id, "provisioning_status": "DELETED"} for child in row.listeners]
                status["pools"] += [{"id": child.id, "provisioning_status": "DELETED"} for child in row.pools]
    if not any(status.values()):
        return
    if (result := DriverUpdater().update_loadbalancer_status(status))["status_code"] != 200:
        logging.error("status update failed: %s", result)


def agent() -> None:
    while True:
        # The request that gave the cue commits some time later, so also look now and then.
        cued = requested.wait(10)
        requested.clear()
        for _ in range(4 if cued else 1):
            time.sleep(1)
            try:
                finish_pending()
            except Exception:
                logging.exception("cannot finish pending objects")


threading.Thread(target=agent, daemon=True).start()
