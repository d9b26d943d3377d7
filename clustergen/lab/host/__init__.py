"""What is copied into lab hosts. It runs there with the standard library alone."""
