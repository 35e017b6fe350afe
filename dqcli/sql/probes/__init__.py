"""Small queries that find out what an engine gets right, and what a column of text holds."""
