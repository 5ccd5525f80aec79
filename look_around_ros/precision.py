"""Mixed precision, where it is faster."""

import functools

import torch


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """Matrix products and convolutions in bfloat16, if the hardware has instructions for it."""
    return torch.autocast(
        device.type, torch.bfloat16, enabled=wanted and _has_bfloat16(device.type)
    )


@functools.cache
def _has_bfloat16(kind: str) -> bool:
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
