"""Makes an input of a given size for each limit, and the command that meets it.

They are written piece by piece, since a child's peak memory starts at its parent's size.
"""

import base64
import bz2
import gzip
import hashlib
import json
import lzma
import socket
import subprocess
import tarfile
import time
import zlib
from collections.abc import Iterable, Iterator

from throwaway import Site, User, give, head

HELLO = b"#!/bin/sh\necho hello\n"
SBOM = b'{"bomFormat":"CycloneDX","specVersion":"1.6","version":1,"more":'


def filled(start: bytes, unit: bytes, size: int, end: bytes = b"") -> Iterator[bytes]:
    """Exactly `size` bytes: whole units after `start`, then line ends for what is left."""
    count, rest = divmod(size - len(start) - len(end), len(unit))
    yield start
    for done in range(0, count, 1 << 14):
        yield unit * min(1 << 14, count - done)
    yield b"\n" * rest + end


def header(name: str, size: int = 0) -> bytes:
    entry = tarfile.TarInfo(name)
    entry.size = size
    return entry.tobuf()


class Inputs:
    def __init__(self, user: User, site: Site) -> None:
        self.user, self.site = user, site

    def file(self, name: str, pieces: Iterable[bytes]) -> str:
        with give(self.user.work / name, "").open("wb") as file:
            file.writelines(pieces)
        return name

    def script(self, text: str) -> str:
        return self.file("script.sh", [f"#!/bin/sh\n{text}\n".encode()])

    def scan_with(self, flags: str) -> str:
        return f"scan {self.file('hello.sh', [HELLO])} {flags}"

    def reply(self, pieces: Iterable[bytes]) -> str:
        def send(connection: socket.socket) -> None:
            for piece in pieces:
                connection.sendall(piece)

        return f"inspect {self.site.serve('/reply', send)}"

    def download(self, size: int) -> str:
        return self.reply(filled(head(size), bytes(64), len(head(size)) + size))

    def endless_download(self, size: int) -> str:
        start = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"

        def chunks() -> Iterator[bytes]:
            yield start
            for piece in filter(None, filled(b"", bytes(64), size)):
                yield b"%x\r\n%s\r\n" % (len(piece), piece)
            yield b"0\r\n\r\n"

        return self.reply(chunks())

    def piped(self, size: int) -> str:
        return f"head -c {size} /dev/zero | arbitraitor scan --stdin"

    def sparse_file(self, size: int) -> str:
        with give(self.user.work / "sparse", "").open("wb") as file:
            file.truncate(size)
        return "scan sparse"

    def redirects(self, count: int) -> str:
        url = self.site.serve("/hop/0", HELLO)
        for hop in range(1, count + 1):

            def onward(connection: socket.socket, to: str = url) -> None:
                connection.sendall(head(0, f"Location: {to}\r\n", 302))

            url = self.site.serve(f"/hop/{hop}", onward)
        return f"inspect {url}"

    def stall(self, seconds: int) -> str:
        def slowly() -> Iterator[bytes]:
            yield head(len(HELLO)) + HELLO[:5]
            time.sleep(seconds)
            yield HELLO[5:]

        return self.reply(slowly())

    def long_header(self, size: int) -> str:
        return self.reply([head(len(HELLO), f"X-Long: {'x' * size}\r\n") + HELLO])

    def header_fields(self, count: int) -> str:
        return self.reply([head(len(HELLO), "X-More: x\r\n" * (count - 2)) + HELLO])

    def interim_replies(self, count: int) -> str:
        return self.reply(
            [b"HTTP/1.1 103 Early Hints\r\n\r\n" * count + head(len(HELLO)) + HELLO]
        )

    def code(self, interpreter: str, line: str, size: int) -> str:
        start = f"#!/usr/bin/env {interpreter}\n".encode()
        return f"scan {self.file('code', filled(start, f'{line}{chr(10)}'.encode(), size))}"

    def shell(self, size: int) -> str:
        return self.code(
            "sh", 'echo "Step $step of the set-up is done, and the next follows"', size
        )

    def powershell(self, size: int) -> str:
        line = 'Write-Host "This step of the set-up is done, and the next one follows at once"'
        return self.code("pwsh", line, size)

    def python(self, size: int) -> str:
        return self.code(
            "python3", 'print("This step of the set-up is done:", 1 + 1)', size
        )

    def javascript(self, size: int) -> str:
        return self.code(
            "node", 'console.log("This step of the set-up is done:", 1 + 1);', size
        )

    def nested(self, depth: int) -> str:
        data = HELLO
        for _ in range(depth):
            data = header("inner", len(data)) + data + bytes(-len(data) % 512 + 1024)
        return f"scan {self.file('nested.tar', [data])}"

    def members(self, count: int) -> str:
        def entries() -> Iterator[bytes]:
            for number in range(count):
                yield header(f"files/{number}", 16) + (b"member %8d\n" % number).ljust(
                    512, b"\0"
                )
            yield bytes(1024)

        with gzip.open(give(self.user.work / "many.tar.gz", ""), "wb", 1) as archive:
            for entry in entries():
                archive.write(entry)
        return "scan many.tar.gz"

    def zeros(self, size: int) -> str:
        count, rest = divmod(size, 16 << 20)
        pieces = [bz2.compress(bytes(16 << 20))] * count + [bz2.compress(bytes(rest))]
        return f"scan {self.file('zeros.bz2', pieces)}"

    def xz(self, dictionary: int) -> str:
        """States the size in its block's header, as compressing with it would take gigabytes."""
        data = bytearray(lzma.compress(HELLO, preset=0))
        sizes = [(2 | code & 1) << (code // 2 + 11) for code in range(40)]
        data[16] = sizes.index(dictionary)
        data[20:24] = zlib.crc32(data[12:20]).to_bytes(4, "little")
        return f"scan {self.file('hello.xz', [bytes(data)])}"

    def long_name(self, length: int) -> str:
        name = ("d" * 99 + "/") * 40 + "f" * (length - 4000)
        return f"scan {self.file('long.tar', [header(name), bytes(1024)])}"

    def rules(self, size: int) -> str:
        rule = b'rule never { strings: $a = "absent.invalid" condition: $a }\n'
        comment = b"// " + b"x" * 96 + b"\n"
        return self.scan_with(
            f"--rules {self.file('own.yar', filled(rule, comment, size))}"
        )

    def rule_folders(self, depth: int) -> str:
        folder = "rules/" + "d/" * depth
        (self.user.work / folder).mkdir(parents=True)
        self.file(f"{folder}own.yar", [b"rule never { condition: false }"])
        return self.scan_with("--rules rules")

    def configuration(self, size: int) -> str:
        return self.scan_with(
            f"--config {self.file('long.toml', filled(b'', b'#', size))}"
        )

    def padded_receipt(self, size: int) -> str:
        self.user.run(["arbitraitor", *self.scan_with("--receipt seen.json").split()])
        receipt = (self.user.work / "seen.json").read_bytes()
        return f"receipt verify {self.file('seen.json', filled(receipt, b' ', size))}"

    def signed_receipt(self, more: str) -> str:
        """A real one with a further field, which OpenSSL signs with the user's key."""
        self.padded_receipt(1 << 16)
        work = self.user.work
        signed = json.loads((work / "seen.json").read_bytes())
        body = {**signed["receipt"], "more": "MORE"}
        text = json.dumps(
            body, sort_keys=True, separators=(",", ":"), ensure_ascii=False
        )
        text = text.replace('"MORE"', more)
        (work / "body").write_text(text)
        seed = (
            (self.user.state / "keys/signing.key").read_text().removeprefix("base64:")
        )
        pkcs8 = bytes.fromhex("302e020100300506032b657004220420") + base64.b64decode(
            seed
        )
        (work / "key").write_bytes(pkcs8)
        sign = "openssl pkeyutl -sign -rawin -keyform DER -inkey key -in body"
        value = subprocess.run(
            sign.split(), cwd=work, check=True, capture_output=True
        ).stdout
        signature = {
            **signed["signature"],
            "value": f"base64:{base64.b64encode(value).decode()}",
        }
        whole = f'{{"receipt":{text},"signature":{json.dumps(signature)}}}'
        return f"receipt verify {self.file('seen.json', [whole.encode()])}"

    def deep_receipt(self, depth: int) -> str:
        return self.signed_receipt("[" * (depth - 2) + "]" * (depth - 2))

    def wordy_receipt(self, length: int) -> str:
        return self.signed_receipt(f'"{"x" * length}"')

    def checksums(self, size: int) -> str:
        ours = f"{hashlib.sha256(HELLO).hexdigest()}  hello.sh\n".encode()
        other = b"0" * 64 + b"  another-file.tar.gz\n"
        return self.scan_with(
            f"--checksums {self.file('SUMS', filled(b'', other, size, ours))}"
        )

    def sbom(self, pieces: Iterable[bytes]) -> str:
        return self.scan_with(f"--sbom {self.file('sbom.json', pieces)}")

    def padded_sbom(self, size: int) -> str:
        return self.sbom(filled(SBOM + b"0}", b" ", size))

    def wide_sbom(self, values: int) -> str:
        return self.sbom([SBOM, b"[", b"0," * values, b"0]}"])

    def deep_sbom(self, depth: int) -> str:
        return self.sbom([SBOM, b"[" * depth, b"]" * depth, b"}"])

    def feed(self, size: int) -> str:
        url = self.site.serve(
            "/feed.csv", b"".join(filled(b"", b"evil.invalid\n", size))
        )
        with (self.user.state / "config.toml").open("a") as config:
            config.write(f'[intel.feeds.ours]\nurl = "{url}"\nmax_size = "1MB"')
        return "intel update"

    def mcp_message(self, size: int) -> str:
        ping = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'
        self.file("message", [ping.ljust(size), b"\n"])
        return "cat message | arbitraitor mcp > reply; cat reply; grep -q result reply"

    def arguments(self, size: int) -> str:
        return f"run {self.script('true')} -- {' '.join(['x' * 1021] * (size // 1024))}"

    def gates(self, count: int) -> str:
        return " ".join(
            f"--verify tcp:localhost:{3000 + gate}" for gate in range(count)
        )
