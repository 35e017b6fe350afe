"""Reading and writing data, shared by all commands."""
