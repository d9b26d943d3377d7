---
# tests/packaging/ubuntu.yaml has the origin of each name.
__chrony_packages: [chrony]
__chrony_file: /etc/chrony/chrony.conf
__chrony_unit: chrony
