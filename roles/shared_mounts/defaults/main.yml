---
shared_mounts_units: {}
