"""Follows docs/tutorial.md from top to bottom, and compares what it shows."""

import os
import re
import subprocess
import sysconfig

from tests.compare.test_alerts import inbox  # noqa: F401
from tests.docs.pages import ROOT

SCRIPTS = sysconfig.get_path("scripts")


def without_times(text):
    return re.sub(r"in [\d.]+s|\d{4}-\d\d-\d\d \d\d:\d\dZ", "TIME", text).strip()


def test_the_tutorial(folder, inbox):  # noqa: F811
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    page = re.sub(r"(?<=ALERT_URL=)\S+", f"json://127.0.0.1:{inbox.server_port}/shop", page)
    page = page.replace("/opt/dq/bin", SCRIPTS).replace("/home/me/shop", str(folder.path))
    home = folder.path / "home"
    home.mkdir()
    bare = {"HOME": str(home), "PYTHONPATH": os.environ.get("PYTHONPATH", ""), "LANG": "C.UTF-8"}
    terminal = bare | {"PATH": SCRIPTS + os.pathsep + os.defpath}

    def shell(command, cwd=folder.path, env=terminal):
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=cwd,
            env=env,
            capture_output=True,
            encoding="utf-8",
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return done.stdout

    cron, alerts = None, []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "sh":
            shell(block)
            terminal |= dict(re.findall(r"^export (\w+)=(.*)", block, re.MULTILINE))
            if cron:
                assert shell(cron, cwd=home, env=bare) == ""
        elif language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                assert without_times(shell(command)) == without_times(shown)
        elif language == "crontab":
            variable, entry = block.splitlines()
            cron = f"{variable} {entry.split(maxsplit=5)[5]}"
            assert shell(cron + '; echo "exit $?"', cwd=home, env=bare).endswith("exit 1\n")
        else:
            alerts.append(block.strip())
            assert [f"{title}\n{body}" for _, title, body in inbox.received] == alerts
    assert len(alerts) == 2
