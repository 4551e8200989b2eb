"""What is installed, what works, and how to install the rest."""

import platform
import shutil
from importlib import metadata
from importlib.util import find_spec

from bridge.corpus.files import MEDIA_HINT, has_media
from bridge.runtime.cluster import DASK_HINT
from bridge.runtime.executors import available_cores
from bridge.runtime.pretrained import PRETRAINED_HINT
from lexicons import InputError
from lexicons.caching import cache_folder
from lexicons.extras import extra_hint
from lexicons.k2_install import import_k2
from lexicons.languages.pronouncing import G2P_HINT, has_g2p
from lexicons.lm.semi_factored import TAGGER_HINT
from lexicons.plugins import KINDS, plugin_names

DEMO_MODULES = ("espeakng_loader", "matplotlib")
DEMO_HINT = extra_hint("the demo", "demo")
PLOTS_HINT = extra_hint("plotting", "plots")


def diagnose() -> dict[str, str]:
    import torch

    facts = {"python": f"{platform.python_version()} on {platform.system()} {platform.machine()}"}
    for package in ("prosody-bridge", "numpy", "numba", "torch", "lhotse", "soundfile", "kaldifst"):
        facts[package] = metadata.version(package)
    try:
        k2 = import_k2()
        facts["k2"] = f"{metadata.version('k2')}, built {'with' if k2.with_cuda else 'without'} CUDA"
    except InputError as error:
        facts["k2"] = f"unavailable: {error}"
    gpus = [f"cuda:{n} ({torch.cuda.get_device_name(n)})" for n in range(torch.cuda.device_count())]
    facts["devices"] = ", ".join([f"cpu ({available_cores()} cores)", *gpus])
    facts |= {kind.replace("_", " "): ", ".join(plugin_names(kind)) for kind in KINDS}
    facts["g2p"] = "ready" if has_g2p() else f"unavailable: {G2P_HINT}"
    facts["media"] = "ready" if has_media() else f"unavailable: {MEDIA_HINT}"
    facts["tagging"] = "ready" if find_spec("textblob") else f"unavailable: {TAGGER_HINT}"
    facts["pretrained"] = "ready" if find_spec("transformers") else f"unavailable: {PRETRAINED_HINT}"
    facts["cluster"] = "ready" if find_spec("distributed") else f"unavailable: {DASK_HINT}"
    facts["drawing"] = (
        "ready" if shutil.which("dot") else "unavailable: install Graphviz (graphviz.org/download)"
    )
    facts["demo"] = "ready" if all(map(find_spec, DEMO_MODULES)) else f"unavailable: {DEMO_HINT}"
    return facts | {"cache": str(cache_folder())}
