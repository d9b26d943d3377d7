---
argument_specs:
  main:
    short_description: Steps that other roles share. Import daemon or receipt with tasks_from
    options: {}
