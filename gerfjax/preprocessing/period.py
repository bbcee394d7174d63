"""The length of a gait cycle, and where each frame lies in it."""

import numpy as np
from jaxtyping import Float, Int

from gerfjax.core.walk import Numbers, Pictures, Walk, runs_of

SHORTEST_STEP, LONGEST_STEP, LONGEST_CYCLE = 0.28, 0.95, 2.2  # seconds
SHORTEST_CYCLE = 0.7  # seconds. From there to the longest step, a repeat could be either.
WINDOW = 8.0  # seconds of a walk that are enough to tell its period
PERIOD_GAP, PHASE_GAP = 1.0, 0.3  # seconds that may be missing within a stretch
MIN_CORRELATION, MIN_RISE = 0.1, 0.2  # at a peak, or from the trough before it
MIN_MOTION = 0.002  # variance over time of the mean pixel, for frames in [0, 1]
MIN_SWING = 0.01  # of the legs' spread over a step, in body heights
LANDING = 1.75  # the soles' swing once a step over that twice: about 3.5 from the side


def find_period(frames: Pictures, numbers: Numbers, fps: float) -> float | None:
    """Frames per cycle of two steps, or None if the legs are still or never repeat.

    The first strong peak of the legs' normalised autocorrelation is a step if they are seen from
    the side, where left looks like right. From other angles it is the whole cycle.
    """
    longest = max(runs_of(numbers, PERIOD_GAP * fps), key=lambda run: run.stop - run.start)
    times = numbers[longest] - numbers[longest.start]
    times = times[times < round(WINDOW * fps)]
    frames, stride = frames[longest][: len(times)], max(frames.shape[1] // 32, 1)
    legs = frames[:, frames.shape[1] // 2 :: stride, ::stride]
    signal = legs.reshape(len(legs), -1) / np.float32(255)
    signal -= signal.mean(0)
    lags = min(round(LONGEST_CYCLE * fps), int(times[-1]) + 1 - max(round(0.15 * fps), 2))
    if lags < 3 or np.vdot(signal, signal) < MIN_MOTION * signal.size:
        return None
    score = autocorrelation(signal, times, lags + 1)
    if score[_peaks(score, fps)].max(initial=0) < MIN_CORRELATION:
        # Someone who nears the camera changes so much that a repeat only stands out of its trough.
        rise = score - np.minimum.accumulate(score)
        score = np.where(rise > MIN_RISE, rise, 0)
    if not len(peaks := _peaks(score, fps)):
        return None
    first = int(peaks[np.argmax(score[peaks] >= 0.4 * score[peaks].max())])
    may_be_cycle = first > SHORTEST_CYCLE * fps
    if first > LONGEST_STEP * fps or (may_be_cycle and not _is_step(frames, times, first)):
        return _summit(score, first)
    # Off the side, one step looks longer than the other.
    if len(doubles := peaks[np.abs(peaks - 2 * first) <= 0.6 * first]):
        return _summit(score, int(doubles[np.argmax(score[doubles])]))
    return 2 * _summit(score, first)


def _peaks(score: Float[np.ndarray, " lags"], fps: float) -> Int[np.ndarray, " peaks"]:
    peaks = 1 + np.flatnonzero((score[1:-1] >= score[:-2]) & (score[1:-1] > score[2:]))
    return peaks[peaks >= SHORTEST_STEP * fps]


def _is_step(frames: Pictures, times: Numbers, lag: int) -> bool:
    """Whether the legs open, and a foot lands, once in so many frames and not twice."""
    window, height = np.hanning(times[-1] + 1)[times], frames.shape[1]
    waves = 2 * window * np.exp(-2j * np.pi * np.outer([1, 2], times) / lag)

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
    signal: Float[np.ndarray, "frames pixels"], times: Numbers, lags: int
) -> Float[np.ndarray, " lags"]:
    """Σ x(t)·x(t + lag) over the pairs of frames that there are, over the norms of both parts."""
    products = signal @ signal.T
    reach = max(int(times[-1]), lags)
    apart = (times - times[:, None] + reach).ravel()  # with the negative lags below `reach`
    sums = np.bincount(apart, products.ravel(), 2 * reach + 1)[reach : reach + lags]
    energy = np.bincount(apart, products.diagonal().repeat(len(times)), 2 * reach + 1)
    norms = np.sqrt(energy * energy[::-1])[reach : reach + lags]
    known = np.flatnonzero(norms)
    return np.interp(np.arange(lags), known, sums[known] / norms[known])


def _summit(score: Float[np.ndarray, " lags"], peak: int) -> float:
    """The top of the parabola through a peak and its neighbours."""
    before, at, after = score[peak - 1 : peak + 2]
    summit = peak + (before - after) / (2 * (before - 2 * at + after))
    return round(float(summit) * 256) / 256  # exact in float32, as a prepared dataset keeps it


def find_phase(walk: Walk, period: float) -> Float[np.ndarray, " frames"]:
    """Cycles since a widest stride; NaN in stretches of under a step.

    The spread of the legs is demodulated at the step frequency over a few cycles, so the phase
    follows a pace that drifts. Which leg leads cannot be told.
    """
    phase, spread = np.full(len(walk.frames), np.nan), leg_spread(walk.frames)
    for run in runs_of(walk.numbers, PHASE_GAP * walk.fps):
        if run.stop - run.start >= period / 2:
            times = walk.numbers[run] - walk.numbers[run.start]
            phase[run] = _demodulated(spread[run], times, period)
    return phase


def _demodulated(
    spread: Float[np.ndarray, " frames"], times: Numbers, period: float
) -> Float[np.ndarray, " frames"]:
    reach = round(3 * period)
    window = np.hanning(2 * reach + 1)

    def around(values: np.ndarray) -> np.ndarray:
        with_gaps = np.zeros(times[-1] + 1, values.dtype)
        with_gaps[times] = values
        return np.convolve(with_gaps, window)[reach + times]

    carrier, weight = np.exp(-4j * np.pi * times / period), around(np.ones(len(times)))
    swing = around(spread * carrier) - around(spread) * around(carrier) / weight
    return times / period + np.unwrap(np.angle(swing)) / (4 * np.pi)


def temporal_deposit(
    phase: Float[np.ndarray, " frames"], bins: int
) -> Float[np.ndarray, "bins frames"]:
    """Each frame's share of the two bins nearest its phase, which is in cycles."""
    apart = (phase * bins - np.arange(bins)[:, None] + bins / 2) % bins - bins / 2
    return np.maximum(0, 1 - np.abs(apart))
