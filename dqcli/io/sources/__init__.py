"""Opens the tables of databases, files and frames."""
