---
__mariadb_packages: [mariadb-server]
__mariadb_file: /etc/my.cnf.d/90-clustergen.cnf
