---
argument_specs:
  main:
    short_description: Installs MariaDB, tuned for slurmdbd
    options: {}
