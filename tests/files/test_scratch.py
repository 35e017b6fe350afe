import subprocess
import sys
import tempfile

from dqcli.io.temp_folder import TempFolder

KILLED = """
import os
from dqcli.io.temp_folder import TempFolder
(TempFolder().path / "copy").write_text("rows")
os.kill(os.getpid(), 9)
"""


def test_what_a_killed_run_left_is_removed_and_a_running_one_is_spared(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    running = TempFolder()
    subprocess.run([sys.executable, "-c", KILLED], check=False)
    assert len(list(tmp_path.glob("*/copy"))) == 1
    TempFolder().cleanup()
    assert list(tmp_path.iterdir()) == [running.path]
    running.cleanup()
    assert not list(tmp_path.iterdir())
