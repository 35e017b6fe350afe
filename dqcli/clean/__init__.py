"""`dq clean`: search for repairs, and publish the cleaned table."""
