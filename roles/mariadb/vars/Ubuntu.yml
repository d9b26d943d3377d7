---
__mariadb_packages: [mariadb-server]
__mariadb_file: /etc/mysql/mariadb.conf.d/90-clustergen.cnf
