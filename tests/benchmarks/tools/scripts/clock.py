"""Times the checks alone, where their input is a frame that is in memory already."""

import sys
import time


def timed(validate, frame, is_held):
    """A first call on a tenth of the rows pays for imports. The seconds go to standard error."""
    if not is_held:
        return validate(frame)
    validate(frame.head(len(frame) // 10))
    started = time.perf_counter()
    found = validate(frame)
    print(time.perf_counter() - started, file=sys.stderr)
    return found
