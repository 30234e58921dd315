import pytest

from regreen.logs import read_log
from regreen.redact import Redactor


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Evidence from a log's text or bytes."""
    folder = tmp_path_factory.mktemp("logs")

    def saved(name, log):
        (folder / name).write_bytes(log if isinstance(log, bytes) else log.encode())
        return folder / name

    def read(log, green=None, **options):
        options.setdefault("redactor", Redactor(environ={}))
        return read_log(saved("job.log", log), green=green and saved("green.log", green), **options)

    return read
