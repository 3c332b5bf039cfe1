from .llama_cpp import *  # noqa: F403

__version__ = "9.9.9"
