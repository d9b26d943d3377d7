---
__nvidia_driver_components: [contrib, non-free, non-free-firmware]
__nvidia_driver_packages: [nvidia-kernel-dkms, nvidia-smi, nvidia-modprobe, nvidia-persistenced, libcuda1]
__nvidia_driver_files: [/etc/modprobe.d/clustergen-nouveau.conf]
