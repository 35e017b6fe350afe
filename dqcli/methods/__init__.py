"""What each method of testing measures."""
