"""Each tool as a contender: `contender(folder, data, checks)` writes its input files."""
