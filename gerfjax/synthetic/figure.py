"""A body in its clothes, posed by a motion, as convex outlines. Lengths are in body heights."""

import dataclasses
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex

from gerfjax.synthetic.motion import BONES, Motion

BAGS = ("backpack", "satchel", "handbag")
SIDES = {"near": 1, "far": -1}
BREADTH = 1.35  # of the trunk, over its depth
ELEVATION = 0.2  # the slope at which the camera looks down on the path
_ARC = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 7))


@dataclasses.dataclass(frozen=True)
class Body:
    """Bone lengths, then half-depths as seen from the side."""

    trunk: float = 0.30
    neck: float = 0.105
    thigh: float = 0.245
    shank: float = 0.245
    foot: float = 0.105
    arm: float = 0.175
    forearm: float = 0.19
    head: float = 0.056
    chest: float = 0.068
    waist: float = 0.060
    hips: float = 0.066
    leg: float = 0.034
    sleeve: float = 0.025

    def varied(self, rng: np.random.Generator, amount: float = 1.0) -> "Body":
        """Another person's body, or with a small `amount` the same person's on another day."""
        noise = rng.standard_normal(14).clip(-2, 2) * amount
        spread = np.array(
            [0.035, 0.07, 0.03, 0.03, 0.06, 0.04, 0.04, 0.05, 0.06, 0.08, 0.06, 0.06, 0.06]
        )
        girth = 0.08 * noise[-1] * (np.arange(13) > 7)
        return Body(*(dataclasses.astuple(self) * np.exp(spread * noise[:-1] + girth)))


@dataclasses.dataclass(frozen=True)
class Outfit:
    """What a walker wears and carries."""

    padding: float = 0.0  # what a coat adds to the trunk
    hem: float = 0.0  # how far it hangs below the hips, in thighs
    flare: float = 0.0  # what trousers add to the legs
    bag: str = ""
    bag_size: float = 0.07


class Part(NamedTuple):
    """An outline in each frame, and the axis that a texture on it follows."""

    outline: Complex[np.ndarray, "frames points"]
    origin: Complex[np.ndarray, " frames"]
    axis: Complex[np.ndarray, " frames"]


def joints(body: Body, motion: Motion) -> dict[str | None, Complex[np.ndarray, " frames"]]:
    """The far end of each bone, and under None the hips, with the lower foot planted on y = 0."""
    ends: dict[str | None, np.ndarray] = {None: np.zeros(len(motion.directions), complex)}
    for (bone, parent), direction in zip(BONES.items(), motion.directions.T, strict=True):
        ends[bone] = ends[parent] + getattr(body, bone.rpartition("_")[2]) * direction
    lowest = [f"{side}_{bone}" for side in ("near", "far") for bone in ("shank", "foot")]
    soles = np.stack([ends[bone] for bone in lowest])
    heights = soles.imag - np.array([0.036, 0.013] * 2)[:, None]
    # The hips advance as fast as the hindmost-moving sole slides back under them.
    speed = -np.gradient(soles.real, axis=1).min(0)
    advance = np.cumsum(0.3 * speed + 0.7 * speed.mean())
    return {name: end + advance - 1j * heights.min(0) for name, end in ends.items()}


def parts(body: Body, outfit: Outfit, motion: Motion, view: float = 90) -> list[Part]:
    """From the far side to the near, the order in which to paint them.

    `view` is in degrees: 0 from the front, 90 from the side and 180 from behind.
    """
    at = joints(body, motion)
    hips, shoulders, head, pad = at[None], at["trunk"], at["neck"], outfit.padding
    up = (shoulders - hips) / body.trunk
    waist, chest = hips + 0.35 * (shoulders - hips), shoulders - 0.045 * up
    forward = -1j * (head - shoulders) / body.neck
    sideways, frontal = np.sin(np.radians(view)), np.cos(np.radians(view)).round(12)
    broad = np.hypot(sideways, BREADTH * frontal)
    arms_apart = BREADTH * body.chest + pad + body.sleeve / 2

    def seen(point: np.ndarray, aside: float = 0) -> np.ndarray:
        """On the screen. The camera looks down a little, so what is nearer is lower."""
        nearer = (point.real - hips.real) * frontal
        return point.real * sideways - aside * frontal + 1j * (point.imag - ELEVATION * nearer)

    def limb(start: np.ndarray, end: np.ndarray, *radii: float, aside: float = 0) -> Part:
        return _capsule(seen(start, aside), seen(end, aside), *radii)

    def trunk(start: np.ndarray, end: np.ndarray, *radii: float) -> Part:
        outline, origin, axis = limb(start, end, *radii)
        return Part(outline + (broad - 1) * (outline - origin[:, None]).real, origin, axis)

    def leg(side: str) -> list[Part]:
        knee, ankle, toe = (at[f"{side}_{bone}"] for bone in ("thigh", "shank", "foot"))
        heel, aside = ankle + (toe - ankle) * (-0.08 - 0.12j), SIDES[side] * 0.7 * body.hips
        return [
            limb(hips, knee, 1.5 * body.leg + outfit.flare, body.leg + outfit.flare, aside=aside),
            limb(knee, ankle, body.leg + outfit.flare, 0.65 * body.leg + outfit.flare, aside=aside),
            limb(heel, toe, 0.024, 0.013, aside=aside),
        ]

    def arm(side: str) -> list[Part]:
        elbow, hand = at[f"{side}_arm"], at[f"{side}_forearm"]
        width, aside = body.sleeve + pad / 3, SIDES[side] * arms_apart
        upper = limb(shoulders - 0.02 * up, elbow, 1.2 * width, width, aside=aside)
        return [upper, limb(elbow, hand, width, 0.65 * body.sleeve, aside=aside)]

    skull, face = head + 0.012j * forward, head + (0.016 - 0.024j) * forward
    middle = [
        trunk(hips + 0.02 * up, waist, body.hips + pad, body.waist + pad),
        trunk(waist, chest, body.waist + pad, body.chest + pad),
        limb(shoulders, head, 0.03 + pad / 2, 0.026),
        limb(skull, face, body.head, 0.7 * body.head),
    ]
    if outfit.hem:
        knees = np.stack([at["near_thigh"], at["far_thigh"]])
        hems = seen(hips + outfit.hem * (knees - hips))
        level, reach = 1j * hems.imag.mean(0), 1.4 * body.leg + pad + body.hips * abs(frontal)
        corners = [seen(waist) + side * broad * (body.waist + pad) for side in (-1, 1)]
        corners += [level + hems.real.max(0) + reach, level + hems.real.min(0) - reach]
        middle.append(Part(np.stack(corners, 1), hips, up))
    if size := outfit.bag_size * bool(outfit.bag):
        top, drop, aside = {
            "backpack": (shoulders - body.chest - 0.5 * size - 0.08j, 0.12, 0),
            "satchel": (hips - body.hips - 0.2 * size + 0.04j, 0.04, arms_apart),
            "handbag": (at["near_forearm"] - 1j * size, 0.03, arms_apart),
        }[outfit.bag]
        middle.append(limb(top, top - 1j * drop, 0.85 * size, size, aside=aside))
    return [*arm("far"), *leg("far"), *leg("near"), *middle, *arm("near")]


def _capsule(start: np.ndarray, end: np.ndarray, start_radius: float, end_radius: float) -> Part:
    axis = np.exp(1j * np.angle(end - start))
    arc = axis[:, None] * _ARC
    ends = [end[:, None] + end_radius * arc, start[:, None] - start_radius * arc]
    return Part(np.concatenate(ends, 1), start, axis)
