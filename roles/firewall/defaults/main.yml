---
firewall_ports: ["3306", 6817-6819]
firewall_peers: []
