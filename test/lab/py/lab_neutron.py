"""Starts neutron-server with cheaper database reads. It is the lab's busiest service, and most of its time went here."""
from neutron.cmd.eventlet.server import main  # First, for it patches the standard library.
from sqlalchemy.orm import relationships, strategies

# Both strategies load the same rows, but "subquery" builds a new statement for every read.
relationships.RelationshipProperty.strategy_for(lazy="subquery")(strategies.SelectInLoader)
main()
