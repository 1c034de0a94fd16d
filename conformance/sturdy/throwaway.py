"""A throwaway machine, with an unprivileged user who drives the gate, and a loopback server."""

import contextlib
import fcntl
import http.server
import os
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

RELEASE = Path(__file__).resolve().parents[2] / "target/release/arbitraitor"
LOOPBACK = "[fetch]\nallow_http = true\nblock_private_ip = false\n"
NOBODY = 65534
# Only there so that a hung command ends.
PATIENCE = 600
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


class Failure(Exception):
    """The gate broke a promise."""


def enter() -> Path:
    """Starts this program again with its own mounts, processes and network.

    Nothing that it mounts, kills or connects to can then be anyone else's, and nothing
    outlives it. Returns an empty folder.
    """
    if folder := os.environ.get("THROWAWAY"):
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        os.umask(0o022)
        return Path(folder)
    if os.geteuid() != 0:
        sys.exit(
            "Run this as root: it makes namespaces, and runs the gate as `nobody`."
        )
    unshare = ["unshare", "--mount", "--net", "--pid", "--kill-child", "--mount-proc"]
    # The shell stays, as the first process, to reap orphans.
    again = [*unshare, "sh", "-c", '"$@"; exit', "sh", sys.executable, "-B", *sys.argv]
    with tempfile.TemporaryDirectory(prefix="arbitraitor-") as folder:
        os.chmod(folder, 0o755)
        sys.exit(subprocess.call(again, env={**os.environ, "THROWAWAY": folder}))


def give(path: Path, contents: str | bytes | None = None) -> Path:
    """Makes a file of the user's, or with no contents a folder."""
    if contents is None:
        path.mkdir(exist_ok=True)
    else:
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    os.chown(path, NOBODY, NOBODY)
    return path


@dataclass
class Kill:
    """When a `kill -9` comes, and for which of the command's processes."""

    seconds: float
    choose: Callable[[list[int]], list[int]]


@dataclass
class Ran:
    words: Sequence[str]
    code: int
    out: bytes
    said: str
    seconds: float
    cpu: float
    peak_mb: float
    struck: bool

    def __str__(self) -> str:
        out = self.out.decode(errors="replace")
        return f"`{' '.join(self.words):.400}` exited {self.code}:\n{self.said:.2000}{out:.600}"


class User:
    def __init__(self, root: Path, gate: Path, cache: Path | None) -> None:
        self.home = root / "disk/home"
        self.work = root / "disk/work"
        self.state = self.home / ".arbitraitor"
        self.cache = cache or give(root / "cache")
        # Root's checkout may be closed to others.
        (root / "bin").mkdir()
        shutil.copy(gate, root / "bin/arbitraitor")
        (root / "disk").mkdir()
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{root / 'bin'}:/usr/bin:/bin",
            "ARBITRAITOR_CACHE_DIR": str(self.cache),
        }

    def move_in(self) -> None:
        for folder in (self.home, self.work, self.state):
            give(folder)

    def start(self, words: Sequence[str], **streams: Any) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            words,
            cwd=self.work,
            env=self.environment,
            user=NOBODY,
            group=NOBODY,
            extra_groups=[],
            **streams,
        )

    def run(
        self, words: Sequence[str], kill: Kill | None = None, terminal: bool = False
    ) -> Ran:
        """At a terminal, it approves whatever is asked."""
        master, slave = os.openpty()
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            began = time.monotonic()
            session = ["setsid", "--ctty"] if terminal else ["setsid"]
            source = slave if terminal else subprocess.DEVNULL
            child = self.start([*session, *words], stdin=source, stdout=out, stderr=err)
            try:
                struck = attend(child.pid, master, kill)
            finally:
                os.close(master)
                os.close(slave)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            return Ran(
                words,
                child.returncode,
                whole(out),
                whole(err).decode(errors="replace"),
                time.monotonic() - began,
                usage.ru_utime + usage.ru_stime,
                usage.ru_maxrss * 1024 / 1e6,
                struck,
            )


def attend(pid: int, terminal: int, kill: Kill | None) -> bool:
    """Answers questions until the process ends, and says whether the kill came first."""
    screen, answered, struck = b"", 0, False
    deadline = time.monotonic() + (kill.seconds if kill else PATIENCE)
    with open(os.pidfd_open(pid), "rb") as ended:
        while True:
            wait = max(0, deadline - time.monotonic())
            ready = select.select([ended.fileno(), terminal], [], [], wait)[0]
            if ended.fileno() in ready:
                return struck
            if ready:
                screen += os.read(terminal, 1 << 16)
                plans = re.findall(rb"Plan: sha256:([0-9a-f]{64})", screen)
                for plan in plans[answered:]:
                    os.write(terminal, plan[:12] + b"\n")
                answered = len(plans)
            elif kill and not struck:
                for victim in kill.choose(family(pid)):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(victim, signal.SIGKILL)
                struck, deadline = True, time.monotonic() + PATIENCE
            else:
                raise Failure(
                    f"it hangs: {Path(f'/proc/{pid}/cmdline').read_text().split(chr(0))}"
                )


def family(pid: int) -> list[int]:
    """The process, and then all that descend from it."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(stat.parent.name)] = int(
                stat.read_text().rsplit(")", 1)[1].split()[1]
            )
    found = [pid]
    for member in found:
        found.extend(child for child, parent in parents.items() if parent == member)
    return found


def whole(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


Reply = Callable[[socket.socket], None]


class Site:
    """Answers each path with its bytes, or lets a function write the whole reply."""

    def __init__(self) -> None:
        self.pages: dict[str, bytes | Reply] = {}
        pages = self.pages

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                page = pages.get(self.path, b"")
                if callable(page):
                    page(self.connection)
                else:
                    self.connection.sendall(
                        head(len(page), status=200 if page else 404) + page
                    )

        class Server(http.server.ThreadingHTTPServer):
            request_queue_size = 64

            def handle_error(self, request: Any, client_address: Any) -> None:
                # Clients are killed, and refuse replies half way.
                if not isinstance(sys.exc_info()[1], OSError):
                    super().handle_error(request, client_address)

        server = Server(("127.0.0.1", 0), Handler)
        self.port = server.server_port
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def serve(self, path: str, page: bytes | Reply) -> str:
        self.pages[path] = page
        return f"http://127.0.0.1:{self.port}{path}"


def head(length: int, more: str = "", status: int = 200) -> bytes:
    fields = f"Content-Length: {length}\r\nConnection: close\r\n{more}"
    return f"HTTP/1.1 {status} Reply\r\n{fields}\r\n".encode()
