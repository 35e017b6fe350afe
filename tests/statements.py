from contextlib import contextmanager

import sqlalchemy as sa


@contextmanager
def statements_sent(backend=None):
    """Yield a list that gains each statement sent, to any engine or to one backend."""
    sent = []

    def record(connection, cursor, statement, *_):
        if backend in (None, connection.dialect.name):
            sent.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", record)
    try:
        yield sent
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", record)
