---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__mariadb_packages: [mariadb-server]
__mariadb_file: /etc/my.cnf.d/90-clustergen.cnf
