"""Scripts that run inside the wheel's environment, where llama_build cannot be imported.

Each takes its arguments as JSON, and the path of a file for its JSON answer.
"""
