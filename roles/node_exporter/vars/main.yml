---
__node_exporter_drop_in: /etc/systemd/system/{{ node_exporter_unit }}.service.d/clustergen.conf
__node_exporter_is_stale: >-
  {{ __node_exporter_written is changed
  or 'node_exporter' not in __clustergen_host.receipts }}
