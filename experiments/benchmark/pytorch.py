"""set_net's step in PyTorch, on one batch that is in memory already and is not augmented."""

import math
import time
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from gerfjax.features.outline import BLUR, CURVATURE_GAIN, filters

DOWN, ACROSS = (torch.tensor(filters(pixels, pixels // 2, BLUR)) for pixels in (64, 44))
POOLING = torch.tensor(filters(22, 8, BLUR)[0].T)


def _front(crops: Any) -> Any:
    now, change = crops[:, :-1], crops[:, 1:] - crops[:, :-1]
    along = [now @ one.T for one in ACROSS]
    orders = (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
    dx, dy, dxx, dxy, dyy = (DOWN[in_y] @ along[in_x] for in_x, in_y in orders)
    change, strength = DOWN[0] @ (change @ ACROSS[0].T), (dx**2 + dy**2 + 1e-8).sqrt()
    x, y = dx / strength, dy / strength
    curvature = CURVATURE_GAIN * (dxx * y**2 - 2 * dxy * x * y + dyy * x**2)
    maps = [strength * n**3 for n in (x, (x + y) / math.sqrt(2), y, (y - x) / math.sqrt(2))]
    signed = torch.stack([*maps, change * x, change * y, curvature * x**2, curvature * y**2], 2)
    net, gross = signed @ POOLING, signed.abs() @ POOLING
    both = torch.cat([gross + net, gross - net], 2).relu().reshape(-1, 16, 16, 2, 8)
    return both.permute(0, 2, 4, 3, 1).reshape(-1, 16, 8, 32).permute(0, 3, 1, 2)  # channels last


def _codes(front: Any, matrices: list[Any], biases: list[Any]) -> Any:
    def softened(values: Any) -> Any:
        return 2 * ((values + 0.01).sqrt() - 0.1)

    def layer(images: Any, at: int) -> Any:
        kernel = matrices[at].reshape(3, 3, images.shape[1], -1).permute(3, 2, 0, 1)
        return functional.conv2d(images, kernel, biases[at], padding=1).relu()

    each = front, layer(softened(front), 0)
    mean = softened(torch.cat([one.unflatten(0, (-1, 8)).mean(1) for one in each], 1))
    mean = mean * (mean.square().mean((1, 2, 3), keepdim=True) + 1e-5).rsqrt()
    rows = layer(mean, 1).permute(0, 2, 3, 1).flatten(2)
    return (rows - rows.mean(2, keepdim=True)) @ matrices[2]


def _loss(codes: Any, classes: Any, subjects: Any) -> Any:
    units = functional.normalize(codes - codes.mean(0), dim=2).transpose(0, 1)
    own = torch.eye(len(subjects), dtype=torch.bool)
    shares = (units @ units.mT / 0.2).masked_fill(own, -1e9).log_softmax(2)
    logits = 8 * units @ functional.normalize(classes, dim=2).mT
    named = functional.cross_entropy(logits.mT, subjects.expand(len(units), -1))
    return named - shares[:, (subjects[:, None] == subjects) & ~own].mean()


def step_seconds(example: dict[str, np.ndarray], in_bfloat16: bool, steps: int) -> float:
    matrices = [torch.tensor(example[k], requires_grad=True) for k in ("first", "second", "last")]
    biases = [torch.zeros(one.shape[1], requires_grad=True) for one in matrices[:2]]
    classes = (0.1 * torch.randn(16, 80, matrices[2].shape[1])).requires_grad_()
    crops, subjects = torch.tensor(example["crops"]), torch.arange(32) // 4
    found = _codes(_front(crops[:1] / 255), matrices, biases)[0].detach()
    np.testing.assert_allclose(found, example["codes"], atol=1e-2)
    optimisers = torch.optim.Muon(matrices), torch.optim.AdamW([*biases, classes])
    times = []
    for _ in range(steps):
        times.append(time.perf_counter())
        front = _front(crops / 255)
        with torch.autocast("cpu", enabled=in_bfloat16):
            codes = _codes(front, matrices, biases)
        _loss(codes.float(), classes, subjects).backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    return float(np.median(np.diff(times)))
