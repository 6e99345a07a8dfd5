"""A seed for the bridges to projects that seed globally."""

_SEED_LIMIT = 2**63 - 1  # the largest that torch's int64 holds


def seed_from_torch() -> int:
    """One number from torch's global generator, so that an order follows `torch.manual_seed`."""
    import torch

    return int(torch.randint(_SEED_LIMIT, (), device="cpu"))
