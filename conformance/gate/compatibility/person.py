"""Runs a command at a terminal whose person agrees to everything.

Its standard streams stay as they are, so that its JSON can be kept.
"""

import fcntl
import os
import pty
import re
import subprocess
import sys
import termios
import threading

PASSPHRASE = b"a test key, never to be trusted"
QUESTION = re.compile(
    rb"Plan: sha256:(?P<digest>[0-9a-f]{12})|(?:assphrase[^:\n]*|Once more): $"
)


def answer(terminal: int) -> None:
    screen = b""
    while True:
        screen += os.read(terminal, 4096)
        while question := QUESTION.search(screen):
            os.write(terminal, (question["digest"] or PASSPHRASE) + b"\n")
            screen = screen[question.end() :]


def main() -> int:
    ours, theirs = pty.openpty()
    os.setsid()
    fcntl.ioctl(theirs, termios.TIOCSCTTY, 0)
    threading.Thread(target=answer, args=[ours], daemon=True).start()
    return subprocess.call(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
