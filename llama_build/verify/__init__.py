"""The gate: checks on a finished wheel, installed in a clean environment."""
