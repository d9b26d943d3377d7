---
argument_specs:
  main:
    short_description: Gives every host the controller's munge key, and starts munged
    options: {}
