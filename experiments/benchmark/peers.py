"""The other methods in NumPy, SciPy, OpenCV and scikit-learn. As a script, a whole job."""

import csv
import itertools
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from numpy import ndarray

from experiments.benchmark import baseline

WITH_A_PEER = (
    *("gei", "geni", "masked_gei", "global_gerf", "sd_gerf", "gei_lda", "gei_2dlda", "gabor_gei"),
    *("gabor_global_gerf", "gabor_sd_gerf", "tpg", "tpg_whitened", "fdf", "gabor_strips"),
)
PERIOD = 25  # The peers are spared finding it, and the phase; that is to their advantage.


def scores(method: str, templates: ndarray, subjects: ndarray, roles: ndarray) -> ndarray:
    from scipy.special import entr

    train, gallery, probe = (roles == role for role in ("train", "gallery", "probe"))
    if method != "gabor_strips" and any(part in method for part in ("gerf", "gabor", "2dlda")):
        return baseline.gerf_family(
            method, np.rint(255 * templates).astype(np.uint8), subjects, roles
        )
    if method in ("gabor_strips", "tpg_whitened"):
        strips = _texture(templates) if method == "gabor_strips" else _folded(templates)
        return sum(
            _whitened(strip, subjects, train, probe, gallery) for strip in strips.swapaxes(0, 1)
        )  # type: ignore[return-value]
    if method == "tpg":
        sides = templates[probe], np.roll(templates[probe], 8, 1)
        return np.minimum(*(baseline.z_distances(side, templates[gallery]) for side in sides))
    if method == "gei_lda":
        from sklearn.decomposition import PCA
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        flat = templates.reshape(len(templates), -1)
        flat = PCA(min(200, train.sum() // 2), random_state=0).fit(flat[train]).transform(flat)
        templates = LinearDiscriminantAnalysis().fit(flat[train], subjects[train]).transform(flat)
    if method in ("geni", "masked_gei"):
        levels = np.arange(256, dtype=np.float32) / 255
        entropy = (entr(levels) + entr(1 - levels)) / np.float32(np.log(2))
        table = entropy if method == "geni" else levels * (entropy >= 0.75)
        templates = table[np.rint(255 * templates).astype(np.uint8)]
    return baseline.z_distances(templates[probe], templates[gallery])


def _texture(phases: ndarray) -> ndarray:
    bank = baseline.gabor(phases.reshape(-1, 64, 44), scales=4, turns=4, reach=6, sigma=1)
    bank = bank.reshape(len(phases), 16, 16, 2, 44, 2)
    rows = bank[:, :, :, 0] + bank[:, :, :, 1]
    return (rows[..., 0] + rows[..., 1]).swapaxes(1, 2).reshape(len(phases), 16, -1)


def _folded(motion: ndarray) -> ndarray:
    return (
        np.sqrt(np.maximum(motion[:, :8] + motion[:, 8:], 0))
        .swapaxes(1, 2)
        .reshape(len(motion), 10, -1)
    )


def _whitened(
    strip: ndarray, subjects: ndarray, train: ndarray, probe: ndarray, gallery: ndarray
) -> ndarray:
    strip, same = strip - strip[train].mean(0), subjects[train][:, None] == subjects[train]
    within = strip[train] - (same / same.sum(1)).astype(np.float32) @ strip[train]
    is_wide = within.shape[1] > len(within)
    variances, axes = np.linalg.eigh(within @ within.T if is_wide else within.T @ within)
    variances, axes = np.maximum(variances[-256:], 1e-9), axes[:, -256:]
    axes = within.T @ axes / np.sqrt(variances) if is_wide else axes
    floor = 0.03 * variances.mean()
    strip = strip - (strip @ axes * (1 - np.sqrt(floor / (variances + floor)))) @ axes.T
    strip /= np.linalg.norm(strip, axis=1, keepdims=True)
    cosines = strip[probe] @ strip[gallery].T
    return -cosines * np.sqrt(np.abs(cosines))


def orientation_maps(flow: ndarray) -> ndarray:
    """From (frames, 2, 64, 44) to blocks of (frames, 4, 16, 11)."""
    maps = np.maximum(np.concatenate([flow, -flow], 1), 0)
    return cv2.resize(
        maps.reshape(-1, 44), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA
    ).reshape(-1, 4, 16, 11)


def deposit(frames: int, bins: int, period: float) -> ndarray:
    apart = (
        np.arange(frames) / period * bins - np.arange(bins)[:, None] + bins / 2
    ) % bins - bins / 2
    shares = np.maximum(0, 1 - np.abs(apart))
    return (shares / np.maximum(shares.sum(1, keepdims=True), 1e-9)).astype(np.float32)


def statistics_by_fft(flow: ndarray) -> ndarray:
    import scipy.fft

    spectra, (first, second) = scipy.fft.rfft2(orientation_maps(flow), (32, 21)), np.triu_indices(4)
    binned = np.tensordot(
        deposit(len(flow), 16, PERIOD), spectra[:, first].conj() * spectra[:, second], 1
    )
    return scipy.fft.fftshift(scipy.fft.irfft2(binned, (32, 21)), (2, 3))[:, :, 1:]


def statistics_by_correlate(flow: ndarray) -> ndarray:
    from scipy.signal import correlate

    pairs = list(zip(*np.triu_indices(4), strict=True))
    each = [[correlate(maps[b], maps[a]) for a, b in pairs] for maps in orientation_maps(flow)]
    return np.tensordot(deposit(len(flow), 16, PERIOD), np.array(each), 1)


def farneback(frames: ndarray) -> ndarray:
    pairs = itertools.pairwise(frames)
    flow = [cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 2, 7, 3, 5, 1.1, 0) for a, b in pairs]
    return np.array(flow).transpose(0, 3, 1, 2)


def template(method: str, frames: ndarray) -> ndarray:
    if method.startswith("tpg"):
        return statistics_by_fft(farneback(frames))
    if method == "gabor_strips":
        return np.tensordot(deposit(len(frames), 4, PERIOD / 2), frames / np.float32(255), 1)
    if method == "fdf":
        waves = np.exp(-2j * np.pi * np.arange(3)[:, None] * np.arange(len(frames)) / PERIOD)
        amplitudes = np.abs(np.tensordot(waves.astype(np.complex64), frames, 1)) / len(frames)
        return np.stack([cv2.resize(image, (88, 128)) for image in amplitudes])
    return cv2.resize(frames.mean(0, dtype=np.float32), (88, 128)) / 255


def whole_job(method: str, manifest: Path) -> None:
    """Rank-1 and nothing else: no alignment, checks, error rates, intervals or report."""
    rows = list(csv.DictReader(manifest.read_text().splitlines()))
    with ThreadPoolExecutor(2) as pool:
        templates = pool.map(
            lambda row: template(
                method, pickle.loads((manifest.parent / row["path"]).read_bytes())
            ),
            rows,
        )
    subjects, roles = (np.array([row[column] for row in rows]) for column in ("subject", "role"))
    nearest = scores(method, np.array(list(templates)), subjects, roles).argmin(1)
    print(np.mean(subjects[roles == "gallery"][nearest] == subjects[roles == "probe"]))


if __name__ == "__main__":
    whole_job(sys.argv[1], Path(sys.argv[2]))
