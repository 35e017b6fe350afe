"""Stand-ins for cloud warehouses, which the real drivers reach over HTTP on 127.0.0.1."""

# A query that has this word runs until it is cancelled.
ENDLESS = "endless"
