"""What the recipes in `egs/` are written with."""

from bridge.recipes.librispeech import librispeech
from bridge.recipes.recipe import Recipe, fetch

__all__ = ["Recipe", "fetch", "librispeech"]
