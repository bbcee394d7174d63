"""How a person moves, as the direction of each bone over time. No body is involved."""

import dataclasses
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

# Each bone starts where the one it names ends. Limbs come twice: the near side, then the far.
BONES = {"trunk": None, "neck": "trunk"} | {
    f"{side}_{bone}": parent if parent in (None, "trunk") else f"{side}_{parent}"
    for side in ("near", "far")
    for bone, parent in {
        "thigh": None,
        "shank": "thigh",
        "foot": "shank",
        "arm": "trunk",
        "forearm": "arm",
    }.items()
}


class Motion(NamedTuple):
    """Directions as x + iy, with x forward and y up; shorter than 1 where foreshortened."""

    directions: Complex[np.ndarray, "frames bones"]
    fps: float


@dataclasses.dataclass(frozen=True)
class Gait:
    """Angles are in degrees."""

    cycle: float = 1.04  # seconds
    hip_swing: float = 22.0
    hip_bias: float = 6.0
    stance_knee: float = 16.0
    swing_knee: float = 60.0
    knee_timing: float = 0.72  # of the cycle, when it is most bent
    heel_strike: float = 20.0
    toe_off: float = 55.0
    arm_swing: float = 17.0
    arm_bias: float = -4.0
    elbow: float = 18.0
    lean: float = 2.0
    nod: float = 10.0

    def varied(self, rng: np.random.Generator, amount: float = 1.0) -> "Gait":
        """Another person's gait, or with a small `amount` the same person's on another walk."""
        spread = np.array([0.06, 2.5, 2, 5, 5, 0.015, 5, 7, 6, 3, 7, 2, 5]) * amount
        changes = spread * rng.standard_normal(len(spread)).clip(-2, 2)
        return Gait(*(dataclasses.astuple(self) + changes))

    def at_speed(self, speed: float) -> "Gait":
        """A faster walk has both quicker and longer steps; 1 is the usual pace."""
        longer = speed**0.5
        return dataclasses.replace(
            self,
            cycle=self.cycle / longer,
            hip_swing=self.hip_swing * longer,
            arm_swing=self.arm_swing * speed,
            toe_off=self.toe_off * longer**0.5,
        )

    def motion(self, cycles: float = 2.2, fps: float = 25.0, start: float = 0.0) -> Motion:
        """`start` is the phase of the first frame, in cycles from the near heel's strike."""
        phase = start + np.arange(round(cycles * self.cycle * fps)) / (self.cycle * fps)
        sway = np.cos(4 * np.pi * phase)
        upright = [90 - self.lean - sway, 90 - self.lean - self.nod + sway]
        degrees = np.stack([*upright, *self._side(phase), *self._side(phase + 0.5)], 1)
        return Motion(np.exp(1j * np.radians(degrees)), fps)

    def _side(self, phase: Float[np.ndarray, " frames"]) -> list[Float[np.ndarray, " frames"]]:
        def bump(centre: float, width: float) -> np.ndarray:
            return np.exp((np.cos(2 * np.pi * (phase - centre)) - 1) / (2 * np.pi * width) ** 2)

        wave = np.cos(2 * np.pi * (phase + 0.02))
        thigh = self.hip_bias + self.hip_swing * wave + 6 * bump(0.8, 0.09) - 2
        stance, swing = bump(0.14, 0.08), bump(self.knee_timing, 0.11)
        knee = 3 + self.stance_knee * stance + self.swing_knee * swing
        foot = self.heel_strike * bump(0.98, 0.06) - self.toe_off * bump(0.66, 0.09)
        arm = self.arm_bias - self.arm_swing * wave
        forearm = arm + self.elbow + 0.5 * self.arm_swing * (1 - wave)
        return [thigh - 90, thigh - knee - 90, foot - 12, arm - 90, forearm - 90]
