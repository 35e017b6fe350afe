"""One package for each command's own work."""
