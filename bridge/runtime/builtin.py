"""The models that come with the package, which are named wherever a model's folder is."""

from pathlib import Path

from lexicons.text import AnyPath

_MODELS = Path(__file__).parents[1] / "models"


def model_folder(source: AnyPath) -> Path:
    """A user's own model comes before a built-in one of its name. A folder of recordings does not."""
    path = Path(source)
    is_built_in = len(path.parts) == 1 and path.name.isalpha() and (_MODELS / path).is_dir()
    return _MODELS / path if is_built_in and not path.is_file() and not any(path.glob("*.npz")) else path


def model_file(source: AnyPath, name: str) -> Path:
    """That file of a model's folder. A file stands for itself."""
    return Path(source) if Path(source).is_file() else model_folder(source) / name


def companion(model: object, name: str) -> Path | None:
    """That file, if a model was given as a folder that has it, or as a file in one."""
    if not isinstance(model, str | Path):
        return None
    path = model_file(model, name).with_name(name)
    return path if path.exists() else None
