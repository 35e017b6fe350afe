"""One run of `dq clean`: everything around the search, from the spec to the outputs."""
