"""Results as terminal text and JUnit."""
