"""Tests as data, how they are judged, and the masking policy."""
