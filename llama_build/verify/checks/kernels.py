"""kernels: upstream's test-backend-ops, on the installed wheel's own libraries."""

from __future__ import annotations

import csv
from collections import Counter

from llama_build.verify.subject import Failed, NotRun, Subject

# Each operation, with a pattern for its cases. They leave out the large tensors that take most
# of the time, and keep every type.
_QUICK = {
    "MUL_MAT": r"m=\d{1,2},n=\d{1,2},k=\d{1,3},bs=\[1,1\]",
    "SCALE": "",
    "ROPE": "",
    "IM2COL": "",
    "RMS_NORM": "",
    "SOFT_MAX": "",
}
_HEADER = '"backend_name","op_name"'


def run(subject: Subject) -> str:
    if subject.wheel.kind != "core" and not subject.wheel.is_backend:
        raise NotRun("the kernel tests need the loadable modules of a llama-build core")
    if not subject.has_kernel_tests:
        raise NotRun(f"put llama_cpp_checks {subject.wheel.version} beside the wheel")
    name = subject.device.name if subject.device else "CPU"
    common = ["test", "--output", "csv", "-b", name]
    quick = [[*common, "-o", operation, "-p", cases] for operation, cases in _QUICK.items()]
    probed = subject.probe("kernels", runs=[common] if subject.full else quick)
    statuses = probed.require("while testing kernels")
    counts = judge(probed.result.output, statuses, every_operation=subject.device is None)
    where = subject.device.description if subject.device else "the CPU"
    shown = f"{len(counts)} operations" if subject.full else ", ".join(counts)
    return f"{counts.total()} cases of {shown} passed on {where}"


def judge(output: str, statuses: list[int], *, every_operation: bool) -> Counter[str]:
    """The number of cases that ran, by operation. An accelerator may leave some to the CPU."""
    lines = output.splitlines()
    header = next((line for line in lines if line.startswith(_HEADER)), "")
    # A failing case prints its error in front of its row.
    rows = [line[line.index('"') :] for line in lines if '","' in line and line != header]
    ran = [row for row in csv.DictReader([header, *rows]) if row.get("supported") == "1"]
    if failed := [row for row in ran if row["error_message"]]:
        first = failed[0]
        raise Failed(
            f"{len(failed)} of {len(ran)} cases failed, first "
            f"{first['op_name']}({first['op_params']}): {first['error_message']}"
        )
    counts = Counter(row["op_name"] for row in ran)
    if not counts:
        raise Failed("no case ran")
    idle = [operation for operation in _QUICK if operation not in counts]
    if idle and every_operation:
        raise Failed(f"no case of {', '.join(idle)} ran")
    # The program also fails a run in which the device supports nothing.
    if sum(map(bool, statuses)) > (len(idle) if len(statuses) > 1 else 0):
        raise Failed("test-backend-ops reported a failure outside its listed cases")
    return counts
