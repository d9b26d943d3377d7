---
__controller_handover_units: [clustergen-take-over.service, clustergen-hand-over.service]
__controller_handover_is_primary: "{{ __clustergen_host.hostname == controller_handover_primary }}"
