"""What runs in the sandbox of one run. It may use only the standard library and `host`."""
