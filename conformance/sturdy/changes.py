"""The soak's operations on the user's files, and a model of what those must then hold."""

import json
import os
import random
import shutil
import stat
from pathlib import Path

from releases import BLOBS
from throwaway import give
from world import World, digest, require

# Each path's mode and bytes. A link has its target, and a folder nothing.
Tree = dict[str, tuple[int, bytes]]
FOLDER, FILE, LINK = stat.S_IFDIR | 0o755, stat.S_IFREG | 0o644, stat.S_IFLNK | 0o777
BASHRC = b"alias ll='ls -l'\nexport TOKEN=hidden\n"
RACES = "changed since"


def read_tree(root: Path, without: Path | None = None) -> Tree:
    tree: Tree = {}
    for path in root.iterdir():
        if path == without:
            continue
        mode = path.lstat().st_mode
        if stat.S_ISDIR(mode):
            tree[path.name] = (mode, b"")
            tree |= {f"{path.name}/{name}": it for name, it in read_tree(path).items()}
        else:
            data = (
                os.readlink(path).encode() if stat.S_ISLNK(mode) else path.read_bytes()
            )
            tree[path.name] = (mode, data)
    return tree


def write_tree(root: Path, tree: Tree) -> None:
    for name, (mode, data) in tree.items():
        give(root / name, None if stat.S_ISDIR(mode) else data).chmod(
            stat.S_IMODE(mode)
        )


class Change:
    """What is installed under one name. Version 0 is the user's own files."""

    def __init__(self, name: str, root: Path) -> None:
        self.name, self.root = name, root
        # An operation that did not succeed may or may not have happened.
        self.possible = {0}
        self.version = 0
        # Files whose only backup was destroyed, which the undo must name and leave.
        self.unrestorable: set[str] = set()
        write_tree(root, self.tree(0))

    def tree(self, version: int) -> Tree:
        raise NotImplementedError

    def advance(self, world: World, dice: random.Random) -> None:
        raise NotImplementedError

    def version_of(self, record: dict[str, object]) -> int:
        raise NotImplementedError

    def __call__(self, world: World, dice: random.Random) -> None:
        if self.version and dice.random() < 0.5:
            self.undo(world, dice)
        else:
            self.advance(world, dice)

    def undo(self, world: World, dice: random.Random) -> None:
        ran = world.gate(dice, f"undo {self.name}", races=RACES)
        self.expect(world, "undo", 0, ran.code)
        for name in self.unrestorable if ran.code == 0 else []:
            path, (mode, data) = self.root / name, self.tree(0)[name]
            if not path.exists() or path.read_bytes() != data:
                require(
                    name in ran.said + ran.out.decode(), f"{name} is lost unsaid: {ran}"
                )
                write_tree(self.root, {name: (mode, data)})

    def expect(self, world: World, operation: str, version: int, code: int) -> None:
        self.possible = {version} if code == 0 else {*self.possible, version}
        if code == 0:
            world.owe(operation, None, ended=not world.full)


class Tool(Change):
    """An installer that downloads, adds a folder, replaces a file and edits `.bashrc`."""

    def script(self, version: int, port: int) -> bytes:
        name = self.name
        return f"""#!/bin/sh
set -e
cd
rm -rf .{name}
mkdir -p .{name}/bin .{name}/v{version}
curl -fsS http://127.0.0.1:{port}/{name}/{version} -o .{name}/v{version}/data
echo 'version {version}' > .{name}/bin/{name}
chmod 750 .{name}/bin/{name}
ln -s v{version} .{name}/current
echo 'theirs {version}' > {name}.conf
case $(cat .bashrc) in *.{name}/bin*) ;; *) echo '{self.line().decode()}' >> .bashrc ;; esac
""".encode()

    def line(self) -> bytes:
        return f'export PATH="$HOME/.{self.name}/bin:$PATH"'.encode()

    def tree(self, version: int) -> Tree:
        name = self.name
        if not version:
            return {
                f"{name}.conf": (
                    stat.S_IFREG | 0o640,
                    f"my own {name}\n".encode() * 500,
                )
            }
        return {
            f"{name}.conf": (FILE, b"theirs %d\n" % version),
            f".{name}": (FOLDER, b""),
            f".{name}/bin": (FOLDER, b""),
            f".{name}/bin/{name}": (stat.S_IFREG | 0o750, b"version %d\n" % version),
            f".{name}/current": (LINK, b"v%d" % version),
            f".{name}/v{version}": (FOLDER, b""),
            f".{name}/v{version}/data": (FILE, BLOBS[version][:60_000]),
        }

    def advance(self, world: World, dice: random.Random) -> None:
        version, self.port = self.version % 3 + 1, world.site.port
        world.site.serve(f"/{self.name}/{version}", BLOBS[version][:60_000])
        url = world.site.serve(f"/{self.name}.sh", self.script(version, self.port))
        line = (
            f"upgrade {self.name}"
            if self.version
            else f"install {url} --name {self.name}"
        )
        ran = world.gate(dice, line, races=RACES, terminal=True)
        self.expect(world, line.split()[0], version, ran.code)

    def version_of(self, record: dict[str, object]) -> int:
        versions = {
            digest(self.script(version, self.port)): version for version in (1, 2, 3)
        }
        return versions.get(str(record["artifact_digest"]), -1)


class Project(Change):
    """A command that edits, adds and deletes, by way of the inbox."""

    COMMAND = "sh -ec 'echo 3001 > port; echo new > src/added; rm src/old'"

    def tree(self, version: int) -> Tree:
        if version:
            return {
                "port": (FILE, b"3001\n"),
                "src": (FOLDER, b""),
                "src/added": (FILE, b"new\n"),
            }
        return {
            "port": (FILE, b"3000\n"),
            "src": (FOLDER, b""),
            "src/old": (FILE, b"old\n" * 999),
        }

    def advance(self, world: World, dice: random.Random) -> None:
        if self.version:
            return self.undo(world, dice)
        flags = f"--dir {self.root} --name {self.name} --verify syntax --json"
        filed = world.gate(dice, f"apply {flags} -- {self.COMMAND}", [21])
        if filed.code != 21 or not (request := json.loads(filed.out).get("request_id")):
            return require(filed.struck or world.full, f"no request was filed: {filed}")
        races = "is for another plan"
        if world.gate(dice, f"approve {request}", races=races, terminal=True).code == 0:
            self.expect(
                world,
                "execute",
                1,
                world.gate(dice, f"execute {request}", races=races).code,
            )

    def version_of(self, record: dict[str, object]) -> int:
        return 1


class Files:
    def __init__(self, world: World) -> None:
        self.home = world.user.home
        self.own: Tree = {"notes": (FILE, b"mine\n"), ".bashrc": (FILE, BASHRC)}
        write_tree(self.home, self.own)
        self.tools = [Tool(name, self.home) for name in ("ash", "elm")]
        self.project = Project("port", give(world.user.work / "project"))
        self.all: list[Change] = [*self.tools, self.project]

    def check(self, world: World, dice: random.Random) -> None:
        """Any command recovers. Each change is then wholly there if it is listed, or else absent."""
        records = {
            it["name"]: it for it in json.loads(world.gate(dice, "list --json").out)
        }
        for change in self.all:
            record = records.get(change.name)
            version = change.version_of(record) if record else 0
            require(
                version in change.possible,
                f"{change.name} is listed at version {version}, and not one of {change.possible}",
            )
            change.version, change.possible = version, {version}
        home, expected = read_tree(self.home, world.user.state), dict(self.own)
        for tool in self.tools:
            expected |= tool.tree(tool.version)
        lines = [tool.line() + b"\n" for tool in self.tools if tool.version]
        orders = [(FILE, BASHRC + b"".join(order)) for order in (lines, lines[::-1])]
        expected[".bashrc"] = orders[home.get(".bashrc") == orders[1]]
        compare(home, expected)
        compare(read_tree(self.project.root), self.project.tree(self.project.version))
        # The manual says that a killed `fetch` or `unpack` can leave these.
        for staged in world.user.work.glob(".arbitraitor-*"):
            shutil.rmtree(staged) if staged.is_dir() else staged.unlink()

    def note_damage(self, path: Path) -> None:
        for change in self.all:
            originals = change.tree(0).items()
            change.unrestorable |= {
                it for it, (_, data) in originals if digest(data)[7:] == path.name
            }


def compare(found: Tree, expected: Tree) -> None:
    def show(tree: Tree, name: str) -> str:
        return (
            f"{tree[name][0]:o} {tree[name][1][:120]!r}" if name in tree else "absent"
        )

    names = sorted(
        it for it in {*found, *expected} if found.get(it) != expected.get(it)
    )
    lines = "".join(
        f"\n  {it} is {show(found, it)}, not {show(expected, it)}" for it in names
    )
    require(
        not names, f"the user's files are neither wholly old nor wholly new:{lines}"
    )
