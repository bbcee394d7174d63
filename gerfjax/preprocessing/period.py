"""The length of a gait cycle, and where each frame lies in it."""

import numpy as np
from jaxtyping import Float, UInt8

SHORTEST_STEP, LONGEST_STEP, LONGEST_CYCLE = 0.28, 0.95, 2.2  # seconds
WINDOW = 8.0  # seconds of a walk that are enough to tell its period
MIN_CORRELATION = 0.1
MIN_MOTION = 0.002  # variance over time of the mean pixel, for frames in [0, 1]


def find_period(frames: UInt8[np.ndarray, "frames rows columns"], fps: float) -> float | None:
    """Frames per cycle of two steps, or None if the legs are still or never repeat.

    Seen from the side, one step correlates nearly as well as a whole cycle. So the first strong
    peak of the normalised autocorrelation is taken as the step, and the cycle is the peak at
    twice that lag.
    """
    stride = max(frames.shape[1] // 32, 1)
    legs = frames[: round(WINDOW * fps), frames.shape[1] // 2 :: stride, ::stride]
    signal = legs.reshape(len(legs), -1) / np.float32(255)
    signal -= signal.mean(0)
    lags = min(round(LONGEST_CYCLE * fps), len(signal) - max(round(0.15 * fps), 2))
    if lags < 3 or np.mean(signal**2) < MIN_MOTION:
        return None
    score = autocorrelation(signal, lags + 1)
    peaks = 1 + np.flatnonzero((score[1:-1] >= score[:-2]) & (score[1:-1] > score[2:]))
    peaks = peaks[peaks >= SHORTEST_STEP * fps]
    if not len(peaks) or score[peaks].max() < MIN_CORRELATION:
        return None
    step = int(peaks[np.argmax(score[peaks] >= 0.4 * score[peaks].max())])
    doubles = peaks[np.abs(peaks - 2 * step) <= 0.3 * step + 1]
    if step > LONGEST_STEP * fps:  # seen from the front, only whole cycles repeat
        return _summit(score, step)
    if len(doubles):
        return _summit(score, int(doubles[np.argmax(score[doubles])]))
    return 2 * _summit(score, step)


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


def find_phase(
    frames: UInt8[np.ndarray, "frames rows columns"], period: float
) -> Float[np.ndarray, " frames"]:
    """Cycles since a widest stride, for consecutive frames. Which leg leads cannot be told.

    The spread of the legs is demodulated at the step frequency over a few cycles, so the phase
    follows a pace that drifts.
    """
    mass = frames[:, -frames.shape[1] // 3 :].sum(1, dtype=np.float32) + 1e-3
    mass /= mass.sum(1, keepdims=True)
    columns = np.arange(mass.shape[1])
    spread = np.sqrt((mass * (columns - (mass @ columns)[:, None]) ** 2).sum(1))
    steady = np.arange(len(frames)) / period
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
