"""`dq history`: recorded results over time."""
