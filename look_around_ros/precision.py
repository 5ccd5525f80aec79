"""Mixed precision, where it is faster."""

import functools

import torch


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """Matrix products and convolutions in bfloat16, if the hardware has instructions for it."""
    enabled = wanted and fast_dtype(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


@functools.cache
def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 if the hardware has instructions for it, else float32."""
    if device.type == "cuda":
        has_it = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_it = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_it else torch.float32
