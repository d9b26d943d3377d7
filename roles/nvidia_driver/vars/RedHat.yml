---
__nvidia_driver_hold_tools: [python3-dnf-plugin-versionlock]
__nvidia_driver_hold: [dnf, versionlock, add]
__nvidia_driver_release: [dnf, versionlock, delete]
__nvidia_driver_refresh: [dnf, makecache, --refresh]
__nvidia_driver_initramfs: [/usr/bin/dracut, --force, --regenerate-all]
