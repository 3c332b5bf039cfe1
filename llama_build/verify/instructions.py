"""Finds the instructions in a library that its compiler flags do not allow."""

from __future__ import annotations

import re
from collections.abc import Iterable

import iced_x86
import numpy as np

# What every x86-64 has; and hints and prefixes that an older CPU takes for something harmless.
_BASELINE = (
    *("INTEL8086", "INTEL186", "INTEL286", "INTEL386", "INTEL486", "X64", "CMOV", "CX8", "CPUID"),
    *("FPU", "FPU287", "FPU387", "MMX", "FXSR", "SSE", "SSE2", "CLFSH", "TSC", "SYSCALL"),
    *("MULTIBYTENOP", "PAUSE", "CET_IBT"),
)
_HARMLESS = ("TZCNT", "XGETBV")  # The first runs as BSF; the second is behind a test of CPUID.
# Each flag, with the features that it allows and the flag that it implies.
_X86 = {
    "sse4.2": ("SSE3 SSSE3 SSE4_1 SSE4_2 POPCNT", ""),
    "avx": ("AVX", "sse4.2"),
    "avx2": ("AVX2", "avx"),
    "fma": ("FMA", "avx"),
    "f16c": ("F16C", "avx"),
    "bmi2": ("BMI2", ""),
    "avxvnni": ("AVX_VNNI", "avx2"),
    "avx512f": ("AVX512F FMA F16C", "avx2"),
    "avx512vbmi": ("AVX512_VBMI", "avx512bw"),
    "avx512vnni": ("AVX512_VNNI", "avx512f"),
    "avx512bf16": ("AVX512_BF16", "avx512bw"),
    **{f"avx512{part}": (f"AVX512{part.upper()}", "avx512f") for part in ("cd", "vl", "dq", "bw")},
    **{f"amx-{part}": (f"AMX_{part.upper()} AMX_TILE", "") for part in ("tile", "int8", "bf16")},
}
# Arm's extensions, each with the masks and values of its instructions.
_ARM = {
    "dotprod": ((0x9FE0FC00, 0x0E809400), (0x9FC0F400, 0x0F80E000)),
    "fp16": ((0x9F60C400, 0x0E400400),),
    "i8mm": ((0xDFE0F400, 0x4E80A400), (0xBFE0FC00, 0x0E809C00)),
    "sve": ((0x1E000000, 0x04000000),),
    "sme": ((0x9E000000, 0x80000000),),
}


def _names(enumeration: object) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


def above(machine: str, sections: Iterable[bytes], flags: str) -> set[str] | None:
    """The features that are used and not allowed; None if it cannot be told."""
    if "native" in flags or "/arch:" in flags or machine not in ("x86_64", "aarch64"):
        return None
    return _x86(sections, flags) if machine == "x86_64" else _arm(sections, flags)


def _x86(sections: Iterable[bytes], flags: str) -> set[str]:
    allowed = set(_BASELINE)
    for flag in re.findall(r"-m(\S+)", flags):
        while flag in _X86:
            features, flag = _X86[flag]
            allowed.update(features.split())
    features_by_number, mnemonics = _names(iced_x86.CpuidFeature), _names(iced_x86.Mnemonic)
    used: set[str] = set()
    for section in sections:
        for each in {one.code: one for one in iced_x86.Decoder(64, section)}.values():
            if mnemonics[each.mnemonic] not in _HARMLESS:
                used.update(features_by_number[number] for number in each.cpuid_features())
    return used - allowed


def _arm(sections: Iterable[bytes], flags: str) -> set[str]:
    # Later architectures include what was once an extension.
    found = re.search(r"armv(\d)(?:\.(\d))?", flags)
    version = (int(found[1]), int(found[2] or 0)) if found else (8, 0)
    allowed = {name for name in _ARM if f"+{name}" in flags}
    allowed |= {"dotprod"} if version >= (8, 4) else set()
    allowed |= {"i8mm"} if version >= (8, 6) else set()
    allowed |= {"sve"} if version >= (9, 0) else set()
    allowed |= {"fp16"} if "sve" in allowed else set()
    words = np.concatenate([np.frombuffer(s[: len(s) // 4 * 4], "<u4") for s in sections])
    used = {name for name, forms in _ARM.items() if any(((words & m) == v).any() for m, v in forms)}
    return used - allowed
