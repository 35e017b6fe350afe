"""The engines that dq writes to, each with a `Generator` for its SQL and a `Writer`."""
