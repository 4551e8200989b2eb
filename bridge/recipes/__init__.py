"""What the recipes in `egs/` are written with."""

from bridge.recipes.librispeech import librispeech
from bridge.recipes.radio_news import radio_news
from bridge.recipes.recipe import Recipe, fetch

__all__ = ["Recipe", "fetch", "librispeech", "radio_news"]
