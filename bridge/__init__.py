"""Train, decode, align and score speech."""

from lexicons.public_names import on_demand

__getattr__, __dir__, __all__ = on_demand(__name__, __file__)
