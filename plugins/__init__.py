"""The built-in backends. They use only `llama_build.plugin` and `llama_build.errors`."""
