---
__firewall_files:
  nftables: [/etc/clustergen/firewall.nft, /etc/systemd/system/clustergen-firewall.service, /etc/systemd/system/nftables.service.d/clustergen.conf]
  firewalld: [/etc/firewalld/policies/slurm.xml]
__firewall_must_load: "{{ __firewall_written is changed or 'firewall' not in __clustergen_host.receipts }}"
