"""An `evenhand` for shell scripts, which asks the test to start each command warm."""

import json
import socketserver
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.warm import run_warm

_PROGRAM = """#!{python} -IS
import json, os, socket, sys

with socket.socket(socket.AF_UNIX) as test:
    test.connect({address!r})
    test.sendall(json.dumps([sys.argv[1:], dict(os.environ), os.getcwd()]).encode() + b"\\n")
    status, printed, complained = json.load(test.makefile())
sys.stdout.write(printed)
sys.stderr.write(complained)
sys.exit(status)
"""


class _Command(socketserver.StreamRequestHandler):
    def handle(self):
        done = run_warm(*json.loads(self.rfile.readline()))
        self.wfile.write(json.dumps([done.returncode, done.stdout, done.stderr]).encode())


@contextmanager
def warm_programs():
    """Yield a folder to put first on the `PATH`."""
    with TemporaryDirectory() as folder:  # which only this user can enter
        address, program = f"{folder}/socket", Path(folder, "evenhand")
        program.write_text(_PROGRAM.format(python=sys.executable, address=address))
        program.chmod(0o700)
        with socketserver.UnixStreamServer(address, _Command) as server:
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            try:
                yield folder
            finally:
                server.shutdown()
