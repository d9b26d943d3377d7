---
argument_specs:
  main:
    short_description: Keeps the history of the cards and the nodes, and repairs nodes
    description: Run it on every controller. It works from what the nodes' health checks report.
    options:
      node_repair_policy:
        type: dict
        description: With `unattended` set to true, repairs start by themselves, within `attempts`, `at_once` and a
          `deadline` in seconds. The nodes in the list `spared` are left alone.
