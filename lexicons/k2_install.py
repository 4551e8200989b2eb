"""Finding k2, or saying how to install the build that matches the installed torch."""

from importlib import import_module, metadata
from importlib.util import find_spec
from types import ModuleType

from lexicons.errors import InputError


def install_command() -> str:
    import torch

    kind, build = ("cuda", f"cuda{torch.version.cuda}") if torch.version.cuda else ("cpu", "cpu")
    index = f"https://k2-fsa.github.io/k2/{kind}.html"
    wheel = f"+{build}.torch{torch.__version__.partition('+')[0]}"
    return f"pip install 'k2==VERSION{wheel}' -f {index} (that page lists each VERSION)"


def import_k2() -> ModuleType:
    import torch

    if find_spec("k2") is None:
        raise InputError(f"this needs k2, built for torch {torch.__version__}: {install_command()}")
    try:
        return import_module("k2")
    except (ImportError, OSError) as error:
        version = next((found.version for found in metadata.distributions(name="k2")), "of unknown version")
        problem = (
            f"k2 {version} does not load with torch {torch.__version__} ({' '.join(str(error).split())})"
        )
        raise InputError(f"{problem}: {install_command()}") from None
