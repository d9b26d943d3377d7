---
__nvidia_driver_hold_tools: []
__nvidia_driver_hold: [apt-mark, hold]
__nvidia_driver_release: [apt-mark, unhold]
__nvidia_driver_refresh: [apt-get, -qq, update]
__nvidia_driver_initramfs: [/usr/sbin/update-initramfs, -u, -k, all]
