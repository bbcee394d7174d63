"""A seeded population, and each of its walks under one condition."""

import dataclasses
import zlib
from typing import Any

import numpy as np

from gerfjax.core.walk import Clip
from gerfjax.synthetic.figure import BAGS, Body, Outfit
from gerfjax.synthetic.motion import Gait, Motion
from gerfjax.synthetic.render import Camera, render

SPEEDS = {"slow": 0.75, "fast": 1.25}


def synthetic_walk(
    subject: int, walk: str = "nm-01", seed: int = 0, motion: Motion | None = None, **camera: Any
) -> Clip:
    """The masks of one walk of one synthetic person.

    Args:
        subject: Seeds their body, gait, coat and bag.
        walk: Seeds the occasion. It starts with the condition: nm, bg, cl, slow or fast.
        seed: Gives another population.
        motion: Replaces the person's own gait.
        **camera: Fields of `gerfjax.synthetic.render.Camera`, such as `view` and `noise`.

    Examples:
        >>> gerfjax.synthetic_walk(3, "cl-01").masks.dtype
        dtype('uint8')
    """
    person = np.random.default_rng([seed, subject])
    occasion = np.random.default_rng([seed, subject, zlib.crc32(walk.encode())])
    condition = walk.split("-")[0]
    body = Body().varied(person).varied(occasion, 0.15)
    gait = Gait().varied(person).varied(occasion, 0.3).at_speed(SPEEDS.get(condition, 1.0))
    outfit = Outfit(flare=person.uniform(0, 0.008))
    if condition == "cl":
        padding, hem = person.uniform(0.008, 0.028), person.uniform(0.15, 0.9)
        outfit = dataclasses.replace(outfit, padding=padding, hem=hem)
    if condition == "bg":
        bag, size = str(person.choice(BAGS)), person.uniform(0.05, 0.085)
        outfit = dataclasses.replace(outfit, bag=bag, bag_size=size)
    motion = motion or gait.motion(occasion.uniform(1.8, 2.4), start=occasion.uniform())
    height, noise_seed = int(occasion.integers(90, 111)), int(occasion.integers(2**31))
    usual: dict[str, Any] = {"height": height, "noise": 1.0, "seed": noise_seed}
    return render(motion, body, outfit, Camera(**usual | camera))
