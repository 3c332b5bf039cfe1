"""Prints prompt and generation tokens per second. Arguments: MODEL THREADS (0 for the default)."""

import json
import sys
import time

from llama_cpp import Llama

threads = int(sys.argv[2]) or None
llama = Llama(sys.argv[1], n_threads=threads, n_threads_batch=threads, verbose=False)
llama.eval(range(100, 108))
llama.reset()
start = time.perf_counter()
llama.eval(range(100, 228))
middle = time.perf_counter()
for token in range(300, 332):
    llama.eval([token])
print(json.dumps([128 / (middle - start), 32 / (time.perf_counter() - middle)]))
