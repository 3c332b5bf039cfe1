"""One module per check. Its `run(subject)` returns what it saw, or raises Failed or NotRun."""
