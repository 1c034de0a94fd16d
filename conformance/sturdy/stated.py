"""The limits that the manual states. One with a `config` is lowered, and the rest are defaults."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from inputs import Inputs

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


@dataclass
class Limit:
    name: str
    # Makes an input of this amount, and returns the command that meets it.
    command: Callable[[int], str]
    under: int | None
    over: int
    refusal: int
    names: str
    config: str = ""
    works: Collection[int] = (0,)
    seconds: int = 5
    megabytes: int = 200


def stated(make: Inputs) -> list[Limit]:
    return [*retrieval(make), *analysis(make), *documents(make), *runs(make)]


def retrieval(make: Inputs) -> list[Limit]:
    key, lowered = "max_body_size", 'max_body_size = "256MiB"'
    return [
        Limit("download, 4 GiB", make.download, None, 4 * GIB + 1, 42, key),
        Limit("file, 4 GiB", make.sparse_file, None, 4 * GIB + 1, 42, key),
        *(
            Limit(
                f"{name}, at 256 MiB",
                it,
                256 * MIB,
                256 * MIB + 1,
                42,
                key,
                lowered,
                seconds=30,
            )
            for name, it in [
                ("download", make.download),
                ("download of no stated length", make.endless_download),
                ("standard input", make.piped),
            ]
        ),
        Limit("redirects, 10", make.redirects, 10, 11, 41, "max_redirects"),
        Limit("stall, 30 s", make.stall, 27, 33, 40, "timeout"),
        Limit(
            "reply's headers, 64 KiB",
            make.long_header,
            63 * KIB,
            65 * KIB,
            40,
            "64 KiB",
        ),
        Limit("reply's fields, 200", make.header_fields, 200, 201, 40, "200"),
        Limit("interim replies, 16", make.interim_replies, 16, 10_000, 40, "16"),
        Limit(
            "store, at 1 MB",
            make.sparse_file,
            10**6,
            10**6 + 1,
            42,
            "max_size",
            '[store]\nmax_size = "1MB"',
        ),
    ]


def analysis(make: Inputs) -> list[Limit]:
    size = "max_shell_script_size"
    return [
        *(
            Limit(
                f"{name}, {most // 10**6} MB",
                it,
                most,
                most + 1,
                34,
                size,
                "",
                (0, 10),
                60,
                cap,
            )
            for name, it, most, cap in [
                ("shell script", make.shell, 5_000_000, 600),
                ("PowerShell script", make.powershell, 5_000_000, 600),
                ("Python script", make.python, 5_000_000, 600),
                ("JavaScript", make.javascript, 32_000_000, 1200),
            ]
        ),
        Limit("archive depth, 10", make.nested, 10, 11, 34, "max_archive_depth"),
        Limit(
            "archive members, 200,000",
            make.members,
            200_000,
            200_001,
            34,
            "max_archive_members",
            seconds=60,
            megabytes=400,
        ),
        Limit(
            "expanded size, at 32 MiB",
            make.zeros,
            32 * MIB - 100,
            32 * MIB + 1,
            34,
            "max_archive_size",
            '[detectors]\nmax_archive_size = "32MiB"',
        ),
        Limit(
            "ratio, 200 past 64 MiB",
            make.zeros,
            64 * MIB,
            66 * MIB,
            30,
            "max_archive_ratio",
        ),
        Limit(
            "ratio, of a 64 GiB bomb",
            make.zeros,
            None,
            64 * GIB,
            30,
            "ratio",
            seconds=30,
        ),
        Limit(
            "xz dictionary, 128 MiB",
            make.xz,
            128 * MIB,
            192 * MIB,
            34,
            "128",
            megabytes=400,
        ),
        Limit("member's name, 4,096 bytes", make.long_name, 4096, 4097, 34, "4096"),
        Limit(
            "plugin memory, at 16 MiB",
            make.shell,
            10_000,
            4_000_000,
            34,
            "max_memory",
            '[plugins.wasmtime]\nmax_memory = "16MiB"',
        ),
        Limit(
            "plugin fuel, at 50,000,000",
            make.shell,
            1000,
            1_000_000,
            34,
            "max_fuel",
            "[plugins.wasmtime]\nmax_fuel = 50_000_000",
        ),
        Limit(
            "YARA rules, 64 MiB",
            make.rules,
            64 * MIB,
            64 * MIB + 1,
            2,
            "64 MiB",
            seconds=30,
            megabytes=800,
        ),
        Limit("YARA folders, 16 deep", make.rule_folders, 16, 17, 2, "16"),
    ]


def documents(make: Inputs) -> list[Limit]:
    most = 16 * MIB
    return [
        Limit("configuration, 1 MiB", make.configuration, MIB, MIB + 1, 2, str(MIB)),
        Limit("receipt, 16 MiB", make.padded_receipt, most, most + 1, 32, "16"),
        Limit("receipt's depth, 128", make.deep_receipt, 128, 129, 32, "128"),
        Limit("receipt's depth, 1,000,000", make.deep_receipt, None, 10**6, 32, "128"),
        Limit("receipt's string, 1 MiB", make.wordy_receipt, MIB, MIB + 1, 32, "1 MiB"),
        Limit("checksum list, 16 MiB", make.checksums, most, most + 1, 32, "16"),
        Limit("SBOM, 16 MiB", make.padded_sbom, most, most + 1, 40, "16"),
        Limit(
            "SBOM's values, 2,000,000",
            make.wide_sbom,
            1_999_990,
            2_000_001,
            34,
            "2,000,000",
        ),
        Limit("SBOM's depth, 1,000,000", make.deep_sbom, 100, 10**6, 42, "recursion"),
        Limit("feed, at 1 MB", make.feed, 10**6, 10**6 + 1, 42, "max_size"),
        Limit("MCP message, 1 MiB", make.mcp_message, MIB, MIB + 1, 1, "-32600"),
    ]


def runs(make: Inputs) -> list[Limit]:
    def run(script: str) -> Callable[[int], str]:
        return lambda amount: f"run {make.script(script.format(amount))}"

    def rehearse(script: str) -> Callable[[int], str]:
        return lambda amount: f"install {make.script(script.format(amount))} --dry-run"

    def apply(flags: Callable[[int], str]) -> Callable[[int], str]:
        return lambda amount: f"apply --dry-run {flags(amount)} -- touch new"

    def lowered(key: str, value: str, script: str, under: int, over: int) -> Limit:
        config = f"[exec]\n{key} = {value}"
        return Limit(
            f"run's {key}, at {value}", run(script), under, over, 50, key, config
        )

    return [
        Limit(
            "run's output, 10 MB",
            run("yes | head -c {}"),
            10**7,
            10**7 + 1,
            50,
            "output_limit",
        ),
        lowered("timeout", "3", "sleep {}", 1, 600),
        lowered(
            "max_disk", "8_000_000", "head -c {} /dev/zero > big", 7_900_000, 8_100_000
        ),
        lowered(
            "max_memory",
            "50_000_000",
            "dd if=/dev/zero of=/dev/null count=1 bs={}M",
            40,
            60,
        ),
        lowered(
            "max_processes", "20", "for _ in $(seq {}); do sleep 2 & done; wait", 15, 25
        ),
        Limit(
            "rehearsal's time, at 3",
            rehearse("sleep {}"),
            1,
            600,
            50,
            "[install] timeout",
            "[install]\ntimeout = 3",
        ),
        Limit(
            "rehearsal's depth, 256",
            rehearse("mkdir -p $HOME/$(printf 'd/%.0s' $(seq {}))"),
            245,
            257,
            30,
            "256",
        ),
        Limit(
            "plan, 64 KiB of arguments", make.arguments, 62 * KIB, 65 * KIB, 2, "128"
        ),
        Limit(
            "--then, 2,000 bytes",
            apply(lambda n: f"--then {'x' * n}"),
            2000,
            2001,
            2,
            "2,000",
        ),
        Limit("gates, 16", apply(make.gates), 16, 17, 2, "16"),
    ]
