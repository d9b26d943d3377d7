---
__chrony_packages: [chrony]
__chrony_file: /etc/chrony/chrony.conf
__chrony_unit: chrony
