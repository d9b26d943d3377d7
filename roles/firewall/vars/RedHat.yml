---
__firewall_packages: [nftables]
