"""A trained model as it is searched, with or without multi-path units."""

from dataclasses import replace
from typing import NamedTuple

from bridge.acoustic.multipath import Branching, Multipath, with_branches
from bridge.recognition.model import Model, SpeechModel
from lexicons import InputError

MultipathLike = Multipath | bool


class Searched(NamedTuple):
    model: SpeechModel  # whose passes score the graph
    branching: Branching | None


def searched(model: SpeechModel, multipath: MultipathLike) -> Searched:
    if not multipath:
        return Searched(model, None)
    if not isinstance(model, Model):
        raise InputError("multi-path units need a GMM-HMM; for a network, use --silence multipath")
    paths = multipath if isinstance(multipath, Multipath) else Multipath()
    acoustic, branching = with_branches(model.acoustic, model.lexicon, paths)
    return Searched(replace(model, acoustic=acoustic), branching)
