---
__pyxis_files: [/etc/slurm/plugstack.conf.d/clustergen-pyxis.conf, /etc/enroot/enroot.conf.d/clustergen-enroot.conf]
