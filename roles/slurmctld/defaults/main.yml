---
# A plan sets these. Without one, a change restarts slurmctld.
slurmctld_reconfigure: false
slurmctld_forced: false
slurmctld_keeps_state: false
slurmctld_declared_states: {}
