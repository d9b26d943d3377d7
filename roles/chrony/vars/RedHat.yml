---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__chrony_packages: [chrony]
__chrony_file: /etc/chrony.conf
__chrony_unit: chronyd
