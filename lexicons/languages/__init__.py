"""Languages as data: phones, syllables, stress and spelling. Each is one TOML file."""

from pathlib import Path

# The targets of the `prosody_bridge.languages` entry points.
DE, EN, ES, JA = (Path(__file__).with_name(f"{name}.toml") for name in ("de", "en", "es", "ja"))
# Trained by `egs/g2p`.
GRAPHONES = {"en": EN.with_suffix(".npz")}
