"""The plugin API: all that a backend needs to describe itself. See docs/plugins.md.

It imports only the standard library, so that listing backends is fast and works uninstalled.
"""

from llama_build.plugin._building import (
    PLATFORMS,
    Backend,
    Compiler,
    Host,
    Image,
    Option,
    Recipe,
    Request,
    Sdk,
    Setup,
    SourceFacts,
    Workbench,
)
from llama_build.plugin._building import Defines as Defines
from llama_build.plugin._helping import Fit, Machine, Reading, Signature, Spelling

__all__ = [
    "PLATFORMS",
    "Backend",
    "Compiler",
    "Fit",
    "Host",
    "Image",
    "Machine",
    "Option",
    "Reading",
    "Recipe",
    "Request",
    "Sdk",
    "Setup",
    "Signature",
    "SourceFacts",
    "Spelling",
    "Workbench",
]
