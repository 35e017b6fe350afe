"""Opens sources, and plans and runs the scans that measure checks."""
