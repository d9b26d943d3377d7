"""A rehearsal cluster on one machine. Everything in it is real but the GPUs and the sizes."""
