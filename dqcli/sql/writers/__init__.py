"""The engines that dq writes to, each with a `Builder` for its SQL and a `Writer`."""
