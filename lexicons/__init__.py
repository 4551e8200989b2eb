"""Lexicons of tagged phones, language models, and their FSTs. No audio and no torch."""

from lexicons.public_names import on_demand

__getattr__, __dir__, __all__ = on_demand(__name__, __file__)
