"""Saves the logits of a prompt, and of further tokens fed one at a time as in generation."""

import json
import sys
from pathlib import Path

import llama_cpp
import numpy as np


def main(model: str, layers: int, prompt: list[int], steps: list[int], out: str) -> bool:
    llama = llama_cpp.Llama(model, n_ctx=256, n_gpu_layers=layers, logits_all=True, verbose=True)
    llama.eval(prompt)
    for token in steps:
        llama.eval([token])
    np.save(out, llama.scores[: len(prompt) + len(steps)])
    return True


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(main(**json.loads(sys.argv[1]))))
