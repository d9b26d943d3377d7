---
node_exporter_unit: prometheus-node-exporter
node_exporter_scrapers: []
