"""From a checked model to files. Pure: the same model gives the same bytes."""
