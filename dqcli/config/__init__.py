"""Reads YAML files into typed objects. Each error gives its file and line."""
