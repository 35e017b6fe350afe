"""The file formats that `dq` reads."""
