---
__controller_handover_units: [clustergen-take-over.service, clustergen-hand-over.service]
__controller_handover_is_primary: "{{ __clustergen_host.hostname == controller_handover_primary }}"
# The first part of a digest stands for the settings and the code that the service loads.
__controller_handover_is_stale: >-
  {{ __controller_handover_written is changed
  or __clustergen_host.receipts.get('controller_handover', 'none').split('-')[0]
  != (__controller_handover_digest | default('')).split('-')[0] }}
