"""What a repair operator of your own imports. `dqcli.clean(...)` is the function in `api`."""
