"""Context-dependent phones in HTK's notation, such as `AY-F+OW_US2` (H2, H7)."""

from collections.abc import Sequence

from lexicons.entries import Phone
from lexicons.schemes.rhythm import SYLLABLE_STRESS
from lexicons.schemes.scopes import SCOPE, ends_scope

_STRESS_CODES = {"primary": "PS", "secondary": "SS", "unstressed": "US", "reduced": "RS"}


def context_labels(phones: Sequence[Phone], state: int | None = None) -> list[str]:
    """Each phone with the neighbours in its scope, then its tags after `_`, then the number of a state."""
    labels = []
    for n, phone in enumerate(phones):
        left = f"{phones[n - 1].base}-" if n and not ends_scope(phones[n - 1]) else ""
        right = f"+{phones[n + 1].base}" if n + 1 < len(phones) and not ends_scope(phone) else ""
        tags = "".join(
            f"_{_STRESS_CODES[value]}" if name == SYLLABLE_STRESS else f"_{name}={value}"
            for name, value in phone.tags
            if name not in ("stress", SCOPE)
        )
        labels.append(f"{left}{phone.base}{right}{tags}{'' if state is None else state}")
    return labels
