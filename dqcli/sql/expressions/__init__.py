"""The SQL expressions behind the metrics, in standard SQL. Dialects override them."""
