"""`dq prepare`: builds tables where the data lives, tests them, and publishes those that pass."""
