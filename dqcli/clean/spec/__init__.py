"""A cleaning spec, and a plan, as YAML."""
