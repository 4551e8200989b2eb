"""Telling a user how to install an optional part."""

import shlex
import sys


def extra_hint(purpose: str, extra: str) -> str:
    """It names this very Python, whose pip finds the project installed, whatever it was installed from."""
    command = shlex.join([sys.executable, "-m", "pip", "install", f"prosody-bridge[{extra}]"])
    return f"{purpose} needs an extra: run `{command}`"
