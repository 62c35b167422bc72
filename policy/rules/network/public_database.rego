# METADATA
# title: A database is open to the whole internet
# description: Its own login is then all that guards the data, and several databases start with none.
# custom:
#   severity: warn
#   fix: >-
#     Set `remote_ip_prefix` to the addresses that need it, or let in only the group of its clients with `remote_mode:
#     remote_group_id`.
package damper.public_database

import data.network

services := {
	3306: "MySQL", 1433: "SQL Server", 1521: "Oracle", 5432: "PostgreSQL",
	5984: "CouchDB", 6379: "Redis", 8086: "InfluxDB", 9042: "Cassandra",
	9200: "Elasticsearch", 11211: "Memcached", 27017: "MongoDB",
}

warn contains finding if some finding in network.open_services(network.certain, services)

deferred contains finding if some finding in network.doubtful_services(services)
