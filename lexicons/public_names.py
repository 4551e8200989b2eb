"""A package's public names are listed in its `__init__.pyi`.

Each is imported when it is first used, so that a command pays only for what it needs.
"""

import ast
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def on_demand(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Its `__getattr__`, `__dir__` and `__all__`."""
    lines = ast.parse(Path(file).with_suffix(".pyi").read_bytes()).body
    homes = {name.name: str(x.module) for x in lines if isinstance(x, ast.ImportFrom) for name in x.names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if homes[name] == package:  # a subpackage
            return import_module(f"{package}.{name}")
        return getattr(import_module(homes[name]), name)

    return find, lambda: sorted(homes), sorted(homes)
