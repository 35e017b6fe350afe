"""`dq run`: measures tests, judges them, records them and sends alerts."""
