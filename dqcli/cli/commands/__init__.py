"""One module for each `dq` command. Each defines a click command named `command`."""
