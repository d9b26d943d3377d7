---
__shared_mounts_files: "{{ ['/etc/systemd/system/'] | product(shared_mounts_units) | map('join') }}"
