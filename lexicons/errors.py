"""The error for anything that the user can put right."""

from os import PathLike


class InputError(ValueError):
    """Bad input. The message says what is wrong and, for a file, where."""

    @classmethod
    def at(cls, path: str | PathLike[str], line: int | None, problem: str) -> "InputError":
        return cls(f"{path}: {problem}" if line is None else f"{path}:{line}: {problem}")
