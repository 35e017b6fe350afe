"""YAML files as typed objects, with every mistake placed on its line."""
