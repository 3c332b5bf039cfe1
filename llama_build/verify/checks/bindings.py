"""bindings: the features that people use work, and bad input raises where it could crash."""

from __future__ import annotations

import sys

from llama_build import process
from llama_build.verify import environment, tiny
from llama_build.verify.subject import Failed, NotRun, Subject

# Each case of probes/features.py, with the patch that upstream's bindings need to pass it.
_CASES = {
    "speculative_decoding": "speculative-scores.patch",
    "log_levels": "",
    "saved_state": "",
    "lora": "",
    "grammar": "",
    "penalties": "",
    "chat_template": "",
    "embeddings": "",
    "multimodal": "",
    "truncated_model": "",
    "bad_lora": "lora-errors.patch",
    "bad_grammar": "grammar-errors.patch",
    "bad_token": "token-range.patch",
    "silence": "log-levels.patch",
}
_FULL = ("server", "llguidance_masks")


def run(subject: Subject) -> str:
    if subject.wheel.kind == "bundled":
        raise NotRun("its cases are written for sources that have loadable modules")
    cases = [*_CASES, *(_FULL if subject.full and not subject.emulated else ())]
    if "server" in cases:
        _install_clients(subject)
    outcomes: dict[str, str] = {}
    pending = [case for case in cases if case != "silence"]
    while pending:  # A case that crashes takes only itself down.
        outcomes |= _attempt(subject, pending)[0]
        pending = [case for case in pending if case not in outcomes]
    found, output = _attempt(subject, ["silence"])
    outcomes["silence"] = found["silence"] or (f"it printed: {output[:200]}" if output else "")
    failed = {case: f"{case.replace('_', ' ')}: {why}" for case, why in outcomes.items() if why}
    if any(not _CASES.get(case) or not subject.lacks(_CASES[case]) for case in failed):
        raise Failed("; ".join(failed.values()))
    if failed:
        known = "; ".join(failed.values())
        raise NotRun(f"only known faults, which this source has no patch for: {known}")
    return f"{len(cases)} cases: {', '.join(case.replace('_', ' ') for case in cases)}"


def _attempt(subject: Subject, cases: list[str]) -> tuple[dict[str, str], str]:
    assert subject.model
    adapter = str(subject.model.with_name(tiny.ADAPTER))
    probed = subject.probe("features", model=str(subject.model), adapter=adapter, cases=cases)
    outcomes: dict[str, str] = probed.answer or {}
    if probed.result.status or not outcomes:
        culprit = next((case for case in cases if case not in outcomes), cases[-1])
        outcomes[culprit] = probed.last_words
    return outcomes, probed.result.output.strip()


def _install_clients(subject: Subject) -> None:
    extra = (
        r for r in subject.wheel.requires if r.marker and r.marker.evaluate({"extra": "server"})
    )
    names = [*(environment.unmarked(requirement) for requirement in extra), "openai", "llguidance"]
    # Apart from the environment, parts of which are links into llama-build's own.
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-compile",
        "--no-user",
        "--only-binary=:all:",
    ]
    result = process.run([*pip, "--target", subject.scratch / "clients", *names], own_group=False)
    if result.status:
        raise NotRun(
            f"cannot install the server and its clients:{process.last_lines(result.output)}"
        )
