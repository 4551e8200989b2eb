"""What the recipes in `egs/` are written with."""

from bridge.recipes.helsinki import helsinki_text, with_helsinki_labels
from bridge.recipes.librispeech import librispeech
from bridge.recipes.prosody import Task, prosody_experiments
from bridge.recipes.radio_news import radio_news
from bridge.recipes.recipe import Recipe, fetch

__all__ = [
    "Recipe",
    "Task",
    "fetch",
    "helsinki_text",
    "librispeech",
    "prosody_experiments",
    "radio_news",
    "with_helsinki_labels",
]
