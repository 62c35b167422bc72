# METADATA
# title: A cluster's API is open to the whole internet
# description: These ports start containers and jobs, or hold the secrets of a whole cluster.
# custom:
#   severity: warn
#   fix: >-
#     Set `remote_ip_prefix` to the addresses that need it, or let in only the group of its clients with `remote_mode:
#     remote_group_id`.
package damper.public_cluster_api

import data.network

services := {
	6443: "Kubernetes", 2181: "ZooKeeper", 2376: "Docker", 2377: "Docker Swarm",
	2379: "etcd", 2380: "etcd", 4646: "Nomad", 6817: "Slurm",
	6818: "Slurm", 8500: "Consul", 10250: "kubelet", 16509: "libvirt",
}

warn contains finding if some finding in network.open_services(network.certain, services)

deferred contains finding if some finding in network.doubtful_services(services)
