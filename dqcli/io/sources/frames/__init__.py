"""Tables that the caller holds in memory: pandas and Polars frames, Arrow tables and arrays."""
