"""What the recipes in `egs/` are written with."""

from bridge.recipes.an4 import an4
from bridge.recipes.babble import babble, in_noise
from bridge.recipes.degradations import degraded
from bridge.recipes.emodb import emodb, in_german, plain_phones
from bridge.recipes.grid import grid
from bridge.recipes.helsinki import helsinki_text, with_helsinki_labels
from bridge.recipes.japanese_words import japanese_words
from bridge.recipes.librispeech import librispeech
from bridge.recipes.prosody import Task, prosody_experiments
from bridge.recipes.radio_news import radio_news
from bridge.recipes.recipe import Recipe, fetch
from bridge.recipes.spanish_prompts import joined_words, spanish_prompts
from bridge.recipes.stressing import stressed
from bridge.recipes.timit import folded, timit

__all__ = [
    "Recipe",
    "Task",
    "an4",
    "babble",
    "degraded",
    "emodb",
    "fetch",
    "folded",
    "grid",
    "helsinki_text",
    "in_german",
    "in_noise",
    "japanese_words",
    "joined_words",
    "librispeech",
    "plain_phones",
    "prosody_experiments",
    "radio_news",
    "spanish_prompts",
    "stressed",
    "timit",
    "with_helsinki_labels",
]
