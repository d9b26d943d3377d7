---
__slurmctld_packages: [slurmctld]
__slurmctld_files: [/etc/systemd/system/slurmctld.service.d/clustergen.conf]
