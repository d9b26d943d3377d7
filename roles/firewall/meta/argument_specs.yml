---
argument_specs:
  main:
    short_description: Closes Slurm's ports and its database to hosts outside the cluster
    description: It closes no other port, so SSH stays as it is. Where firewalld runs, it also opens every port to the
      cluster's hosts. Elsewhere it adds a table of its own to nftables.
    options:
      firewall_networks:
        type: list
        elements: str
        required: true
        description: The addresses and networks of the cluster's hosts.
      firewall_ports:
        type: list
        elements: str
        description: The TCP ports and ranges that only those may reach. Include `SrunPortRange`.
      firewall_peers:
        type: list
        elements: str
        description: The controllers. The role fails on a host that reaches them from an address outside the networks.
