"""`dq compare`: reconciles the recorded results of two stages of a pipeline."""
