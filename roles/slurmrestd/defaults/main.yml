---
slurmrestd_listen: 127.0.0.1:6820
slurmrestd_controllers: []
