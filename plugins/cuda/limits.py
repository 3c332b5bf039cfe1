"""What each CUDA release can build, and with which host compiler."""

from __future__ import annotations

from dataclasses import dataclass

Version = tuple[int, int]


@dataclass(frozen=True)
class Limits:
    oldest_gcc: int
    newest_gcc: int
    newest_clang: int


# Each row holds until the next. The newest compilers are those in the toolkit's
# crt/host_config.h; the oldest is the first that compiles llama.cpp's C++.
_COMPILERS = {
    (10, 2): Limits(8, 8, 8),
    (11, 0): Limits(8, 9, 9),
    (11, 1): Limits(8, 10, 10),
    (11, 4): Limits(8, 11, 11),
    (12, 0): Limits(8, 12, 14),
    (12, 2): Limits(8, 12, 15),
    (12, 4): Limits(8, 13, 17),
    (12, 6): Limits(8, 13, 18),
    (12, 8): Limits(8, 14, 19),
    (13, 0): Limits(8, 15, 20),
}

# Architecture: a card that has it, and the first release that can build for it.
ARCHITECTURES: dict[int, tuple[str, Version]] = {
    50: ("GTX 750", (10, 2)),
    52: ("GTX 980", (10, 2)),
    53: ("Jetson Nano", (10, 2)),
    60: ("P100", (10, 2)),
    61: ("GTX 1080", (10, 2)),
    62: ("Jetson TX2", (10, 2)),
    70: ("V100", (10, 2)),
    72: ("Jetson Xavier", (10, 2)),
    75: ("T4, RTX 2080", (10, 2)),
    80: ("A100", (11, 0)),
    86: ("RTX 3090", (11, 1)),
    87: ("Jetson Orin", (11, 4)),
    89: ("L4, RTX 4090", (11, 8)),
    90: ("H100", (11, 8)),
    100: ("B200", (12, 8)),
    103: ("B300", (12, 9)),
    110: ("Jetson Thor", (13, 0)),
    120: ("RTX 5090", (12, 8)),
    121: ("GB10", (12, 9)),
}

# The versions of MSVC that crt/host_config.h accepts, in both CUDA 12.9 and 13.0.
OLDEST_MSVC, NEWEST_MSVC = (14, 20), (14, 49)

FIRST_WITH_FAMILIES = (12, 9)
"""The first release that takes the suffix f, as in 120f."""

# The oldest runtime and cuBLAS that cuda12's extra accepts, so that PyTorch can pin its own.
OLDEST_RUNTIME_12 = (12, 0)

# Each JetPack's releases of Linux for Tegra.
JETPACKS = {4: (32,), 5: (34, 35), 6: (36,), 7: (38, 39)}


def compilers(toolkit: Version) -> Limits:
    """Returns the host compilers that a toolkit accepts."""
    return _COMPILERS[max(release for release in _COMPILERS if release <= max(toolkit, (10, 2)))]


def newest_glibc(toolkit: Version) -> Version | None:
    """Returns the newest glibc whose headers suit a toolkit; None if there is no limit.

    2.41 added cospi and 2.42 rsqrt, which older toolkits declare in another way.
    """
    if toolkit < (13, 0):
        return (2, 40)
    if toolkit < (13, 2):
        return (2, 41)
    return None


def oldest_architecture(toolkit: Version) -> int:
    return 75 if toolkit >= (13, 0) else 50


def dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
