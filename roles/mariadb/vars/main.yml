---
__mariadb_packages: [mariadb-server]
__mariadb_files: [/etc/mysql/mariadb.conf.d/90-clustergen.cnf]
