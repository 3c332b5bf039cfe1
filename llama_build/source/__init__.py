"""Sources: pinned or local llama-cpp-python trees, pruned and patched in the cache."""
