# METADATA
# title: A message queue is open to the whole internet
# description: >-
#   Whoever can publish to a queue commands all that listens to it, and brokers often keep their default account.
# custom:
#   severity: warn
#   fix: >-
#     Set `remote_ip_prefix` to the addresses that need it, or let in only the group of its clients with `remote_mode:
#     remote_group_id`.
package damper.public_queue

import data.network

services := {
	5672: "RabbitMQ", 1883: "MQTT", 4222: "NATS", 4369: "Erlang epmd",
	5671: "RabbitMQ", 9092: "Kafka", 15672: "RabbitMQ management", 61616: "ActiveMQ",
}

warn contains finding if some finding in network.open_services(network.certain, services)

deferred contains finding if some finding in network.doubtful_services(services)
