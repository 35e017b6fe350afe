"""Runs `dq` on the sample pipeline, with a stand-in for a chat room that prints its alerts."""

import json
import os
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

TASKS = Path(os.path.relpath(Path(__file__).parent))

alerts = []


class ChatRoom(BaseHTTPRequestHandler):
    def do_POST(self):
        alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def dq(*arguments, **variables):
    print("\n$ dq", *arguments, flush=True)
    subprocess.run(
        [sys.executable, "-m", "dqcli", *arguments], env=os.environ | variables, check=True
    )


def main():
    dq("run", TASKS / "claims.yaml")
    with HTTPServer(("127.0.0.1", 0), ChatRoom) as room:
        threading.Thread(target=room.serve_forever, daemon=True).start()
        dq("compare", "raw", "refined", ALERT_URL=f"json://127.0.0.1:{room.server_port}")
        room.shutdown()
    for alert in alerts:
        print("\nThe alert, as it arrived:")
        print(textwrap.indent(f"{alert['title']}\n{alert['message']}", "  | "))
    dq("clean", TASKS / "clean.yaml")


if __name__ == "__main__":
    main()
