"""The length of a gait cycle, and where each frame lies in it."""

import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.walk import Pictures

SHORTEST_STEP, LONGEST_STEP, LONGEST_CYCLE = 0.28, 0.95, 2.2  # seconds
SHORTEST_CYCLE = 0.7  # seconds. From there to the longest step, a repeat could be either.
WINDOW = 8.0  # seconds of a walk that are enough to tell its period
MIN_CORRELATION, MIN_RISE = 0.1, 0.2  # at a peak, or from the trough before it
MIN_MOTION = 0.002  # variance over time of the mean pixel, for frames in [0, 1]
MIN_SWING = 0.01  # of the legs' spread over a step, in body heights
LANDING = 1.75  # the soles' swing once a step over that twice: about 3.5 from the side


def find_period(frames: Pictures, fps: float) -> float | None:
    """Frames per cycle of two steps, or None if the legs are still or never repeat.

    The first strong peak of the legs' normalised autocorrelation is a step if they are seen from
    the side, where left looks like right. From other angles it is the whole cycle.
    """
    frames, stride = frames[: round(WINDOW * fps)], max(frames.shape[1] // 32, 1)
    legs = frames[:, frames.shape[1] // 2 :: stride, ::stride]
    signal = legs.reshape(len(legs), -1) / np.float32(255)
    signal -= signal.mean(0)
    lags = min(round(LONGEST_CYCLE * fps), len(signal) - max(round(0.15 * fps), 2))
    if lags < 3 or np.vdot(signal, signal) < MIN_MOTION * signal.size:
        return None
    score = autocorrelation(signal, lags + 1)
    if score[_peaks(score, fps)].max(initial=0) < MIN_CORRELATION:
        # Someone who nears the camera changes so much that a repeat only stands out of its trough.
        rise = score - np.minimum.accumulate(score)
        score = np.where(rise > MIN_RISE, rise, 0)
    if not len(peaks := _peaks(score, fps)):
        return None
    first = int(peaks[np.argmax(score[peaks] >= 0.4 * score[peaks].max())])
    if first > LONGEST_STEP * fps or (first > SHORTEST_CYCLE * fps and not _is_step(frames, first)):
        return _summit(score, first)
    # Off the side, one step looks longer than the other.
    if len(doubles := peaks[np.abs(peaks - 2 * first) <= 0.6 * first]):
        return _summit(score, int(doubles[np.argmax(score[doubles])]))
    return 2 * _summit(score, first)


def _peaks(score: Float[np.ndarray, " lags"], fps: float) -> Int[np.ndarray, " peaks"]:
    peaks = 1 + np.flatnonzero((score[1:-1] >= score[:-2]) & (score[1:-1] > score[2:]))
    return peaks[peaks >= SHORTEST_STEP * fps]


def _is_step(frames: Pictures, lag: int) -> bool:
    """Whether the legs open, and a foot lands, once in so many frames and not twice."""
    window, height = np.hanning(len(frames)), frames.shape[1]
    waves = 2 * window * np.exp(-2j * np.pi * np.outer([1, 2], np.arange(len(frames))) / lag)

    def amplitudes(signals: np.ndarray) -> Float[np.ndarray, " 2"]:
        return np.linalg.norm(waves @ (signals - signals.mean(0)), axis=1) / window.sum()

    opens_once, opens_twice = amplitudes(leg_spread(frames)[:, None] / height)
    lands_once, lands_twice = amplitudes(frames[:, -height // 16 :].sum(2, dtype=np.float32))
    return bool(opens_once - opens_twice > MIN_SWING and lands_once > LANDING * lands_twice)


def leg_spread(frames: Pictures) -> Float[np.ndarray, " frames"]:
    """The standard deviation, in pixels, of the columns that the lowest third of the body fills."""
    mass = frames[:, -frames.shape[1] // 3 :].sum(1, dtype=np.float32) + 1e-3
    mass /= mass.sum(1, keepdims=True)
    columns = np.arange(mass.shape[1])
    return np.sqrt((mass * (columns - (mass @ columns)[:, None]) ** 2).sum(1))


def autocorrelation(
    signal: Float[np.ndarray, "frames pixels"], lags: int
) -> Float[np.ndarray, " lags"]:
    """Σ x(t)·x(t + lag) over the frames that overlap, divided by the norms of the two parts."""
    products = signal @ signal.T
    energy = np.concatenate([[0], np.cumsum(products.diagonal(), dtype=np.float64)])
    time, lag = np.arange(len(signal)), np.arange(lags)
    sums = np.bincount(np.abs(time[:, None] - time).ravel(), products.ravel())[:lags]
    norms = np.sqrt(energy[len(signal) - lag] * (energy[-1] - energy[lag]) + 1e-12)
    return sums / (1 + (lag > 0)) / norms  # the sums hold each pair of frames both ways round


def _summit(score: Float[np.ndarray, " lags"], peak: int) -> float:
    """The top of the parabola through a peak and its neighbours."""
    before, at, after = score[peak - 1 : peak + 2]
    summit = peak + (before - after) / (2 * (before - 2 * at + after))
    return round(float(summit) * 256) / 256  # exact in float32, as a prepared dataset keeps it


def find_phase(frames: Pictures, period: float) -> Float[np.ndarray, " frames"]:
    """Cycles since a widest stride, for consecutive frames. Which leg leads cannot be told.

    The spread of the legs is demodulated at the step frequency over a few cycles, so the phase
    follows a pace that drifts.
    """
    spread, steady = leg_spread(frames), np.arange(len(frames)) / period
    reach = round(3 * period)
    window = np.hanning(2 * reach + 1)

    def nearby(values: np.ndarray) -> np.ndarray:
        return np.convolve(values, window)[reach:-reach] / weight

    weight = np.convolve(np.ones(len(frames)), window)[reach:-reach]
    carrier = np.exp(-4j * np.pi * steady)
    swing = nearby(spread * carrier) - nearby(spread) * nearby(carrier)
    return steady + np.unwrap(np.angle(swing)) / (4 * np.pi)


def temporal_deposit(
    phase: Float[np.ndarray, " frames"], bins: int
) -> Float[np.ndarray, "bins frames"]:
    """Each frame's share of the two bins nearest its phase, which is in cycles."""
    apart = (phase * bins - np.arange(bins)[:, None] + bins / 2) % bins - bins / 2
    return np.maximum(0, 1 - np.abs(apart))
