"""The device that torch is to work on."""

import torch

from lexicons import InputError


def torch_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"{name!r} is not a device; use cpu, cuda or cuda:N") from None
    if device.type != "cpu" and not (
        device.type == "cuda" and (device.index or 0) < torch.cuda.device_count()
    ):
        raise InputError(f"torch cannot use {name!r} here; `pbridge doctor` lists the devices")
    return device
