"""The error for an output that cannot be written, and the wait for one that is locked."""

from dqcli.model.errors import MeasureError

# How long to wait for another run that is writing the same output.
LOCK_WAIT_SECONDS = 600


class PublishError(MeasureError):
    """An output could not be put in place."""
