---
__chrony_packages: [chrony]
__chrony_file: /etc/chrony.conf
__chrony_unit: chronyd
