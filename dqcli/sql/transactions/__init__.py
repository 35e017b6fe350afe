"""How each engine starts, checks and ends the transactions in which tables are read."""
