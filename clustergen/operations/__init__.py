"""What an admin does between changes: drain, resume and reboot nodes, and choose a backup."""
