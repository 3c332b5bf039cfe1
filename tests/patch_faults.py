"""What the gate says of a wheel that lacks each patch of the bindings, and how to remove one."""

import dataclasses
import json

from support import ROOT, swap

from llama_build.source import patch

FAULTS = {
    "speculative-scores.patch": "speculative decoding: ValueError: could not broadcast",
    "lora-errors.patch": "bad lora: a missing lora_path raised no error",
    "grammar-errors.patch": "bad grammar: it was killed",
    "token-range.patch": "bad token: it was killed",
    "log-levels.patch": "silence: it printed",
    "free-at-exit.patch": "free at exit: it printed",
    "long-tokens.patch": "long tokens: detokenize gave b'ab'",
    "embedding-rows.patch": "embedding rows: the second text of a batch has other vectors",
    "empty-embeddings.patch": "empty embeddings: ",
    "long-embeddings.patch": "long embeddings: it was killed",
    "closed-model.patch": "closed model: it was killed",
    "concurrent-calls.patch": "concurrent calls: ",
    "overlapping-loads.patch": "overlapping loads: print stays silent",
    "load-errors.patch": "load errors: a web page gave only",
    "cpu-limits.patch": "cpu limits: with 16 CPUs and an affinity of 1",
    "lazy-diskcache.patch": "lazy diskcache: it is imported",
    "invalid-utf8.patch": "invalid utf8: with b'\\xb1'",
    "completion-cost.patch": "completion cost: with {'stream': True}",
    "top-logprobs.patch": "top logprobs: a token takes",
    "log-at-exit.patch": "log at exit: it printed",
}


def revert(files, name):
    """Undoes one patch in a wheel's files. The manifest goes on listing it."""
    for change in patch.parse((ROOT / "vendor/patches" / name).read_bytes()):
        if change.creates:
            del files[change.name]
        else:
            hunks = [patch.Hunk(hunk.start, hunk.new, hunk.old) for hunk in change.hunks]
            backwards = dataclasses.replace(change, hunks=hunks)
            files[change.name] = patch.patched(files[change.name], backwards)


def revert_one(files, name):
    """Undoes a patch that later ones may build on. Those go too, and leave the manifest."""
    applied = json.loads(files["llama_cpp/manifest.json"])["source"]["patches"]
    later = [other for other in applied[applied.index(name) + 1 :] if other in FAULTS]
    for other in (*reversed(later), name):
        revert(files, other)
    for other in later:
        changes = patch.parse((ROOT / "vendor/patches" / other).read_bytes())
        try:
            files |= {c.name: patch.patched(files.get(c.name, b""), c) for c in changes}
        except patch.PatchError:
            swap(files, "llama_cpp/manifest.json", other.encode(), b"other.patch")
