"""What the lips, the tongue and the glottis do for each sound (H8), and how their gestures blend (H20)."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from lexicons.languages.language import Sound

Lips = Literal["wide", "protruded", "narrow", "dental", "closed", "silent"]
Glottis = Literal["unvoiced", "voiced", "nasal"]  # with the velum

NEUTRAL_TONGUE = Sound("vowel", place="central", height="mid")
_LABIAL = ("bilabial", "labiodental")
_CLOSING = ("stop", "closure", "nasal", "affricate")
_LIP_BLENDS: dict[frozenset[Lips], Lips] = {
    frozenset({"closed", "protruded"}): "narrow",
    frozenset({"dental", "protruded"}): "narrow",
}
_TIGHTEST_FIRST: list[Lips] = ["closed", "dental", "narrow", "protruded", "wide", "silent"]


class Gestures(NamedTuple):
    lips: Lips
    tongue: Sound  # the voiced, oral, unrounded sound that this posture would make
    glottis: Glottis

    @classmethod
    def of(cls, sound: Sound) -> "Gestures":
        glottis: Glottis = "nasal" if sound.manner == "nasal" else "voiced" if sound.voiced else "unvoiced"
        if sound.manner == "silence":
            return cls("silent", NEUTRAL_TONGUE, glottis)
        if sound.place == "bilabial" and sound.manner in ("glide", "approximant"):
            return cls("narrow", Sound("vowel", place="back", height="high", tense=True), glottis)
        if sound.place in _LABIAL:
            return cls("closed" if sound.manner in _CLOSING else "dental", NEUTRAL_TONGUE, glottis)
        rounded = sound.rounded or sound.rhotic or sound.place in ("retroflex", "postalveolar")
        manner = "stop" if sound.manner in ("nasal", "closure") else sound.manner
        quality = {name: getattr(sound, name) for name in ("height", "tense", "rhotic", "offglide")}
        return cls("protruded" if rounded else "wide", Sound(manner, sound.place, **quality), glottis)

    def sound(self) -> Sound:
        """What is heard when the three are held at once. The tightest constriction decides."""
        lips, heard = self.lips, self.tongue
        if lips == "silent":
            return Sound("silence", voiced=False)
        if lips == "closed":
            heard = Sound("stop", "bilabial")
        elif lips == "dental" and heard.manner not in _CLOSING:
            heard = Sound("fricative", "labiodental")
        elif lips == "narrow" and heard.manner in ("vowel", "glide"):
            heard = Sound("glide", "bilabial")
        elif lips == "protruded" and heard.manner == "vowel" and not heard.rhotic:
            heard = replace(heard, rounded=True)
        if self.glottis == "nasal" and heard.manner in _CLOSING:
            return replace(heard, manner="nasal")
        if self.glottis == "unvoiced" and heard.manner in ("vowel", "glide", "approximant"):
            return Sound("fricative", "glottal", voiced=False)  # aspiration
        return replace(heard, voiced=self.glottis != "unvoiced")


def blend_lips(own: Lips, other: Lips) -> Lips:
    """Gestures that conflict end in a compromise; otherwise the tighter one is made."""
    return _LIP_BLENDS.get(frozenset({own, other})) or min(own, other, key=_TIGHTEST_FIRST.index)


def blend_tongue(own: Sound, other: Sound) -> Sound:
    """Beside a vowel a closure falls short, as in a flap. Beside a consonant a vowel does."""
    if own.manner == "stop" and other.manner == "vowel":
        return Sound("tap" if own.place == "alveolar" else "fricative", own.place)
    return NEUTRAL_TONGUE if own.manner == "vowel" and own != other and not own.rhotic else own


def blend_glottis(own: Glottis, other: Glottis) -> Glottis:
    """Voicing and an open velum both spread."""
    return "nasal" if "nasal" in (own, other) else "voiced" if "voiced" in (own, other) else own


def blend(own: Gestures, other: Gestures) -> Gestures:
    """The surface values where a neighbour's gestures overlap these."""
    return Gestures(
        blend_lips(own.lips, other.lips),
        blend_tongue(own.tongue, other.tongue),
        blend_glottis(own.glottis, other.glottis),
    )
