"""Tests as data: which of them run, and how they are judged."""
