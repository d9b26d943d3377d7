---
login_limits_cpus: 0
login_limits_mebibytes: 0
