"""Copied into the core wheel's `llama_cpp` package. Standard library only, Python 3.8 and later."""
