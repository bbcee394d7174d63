"""The other methods in NumPy, SciPy, OpenCV and scikit-learn. As a script, a whole job."""

import csv
import itertools
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import scipy.linalg
from numpy import ndarray

from experiments.benchmark import baseline

WITH_A_PEER = (
    *("gei", "geni", "masked_gei", "global_gerf", "sd_gerf", "gei_lda", "gei_2dlda", "gabor_gei"),
    *("gabor_global_gerf", "gabor_sd_gerf", "tpg", "tpg_whitened", "fdf", "gabor_strips"),
    "best",
)
PERIOD = 25  # The peers are spared finding it, and the phase; that is to their advantage.


def scores(method: str, templates: ndarray, subjects: ndarray, roles: ndarray) -> ndarray:
    from scipy.special import entr

    train, gallery, probe = (roles == role for role in ("train", "gallery", "probe"))
    if method == "best":
        rows = templates.swapaxes(1, 2).reshape(len(templates), 32, -1)
        tops = range(0, 29, 2)
        return sum(_coded(rows, top, subjects, train, probe, gallery) for top in tops)  # type: ignore[return-value]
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


def _coded(
    rows: ndarray, top: int, subjects: ndarray, train: ndarray, probe: ndarray, gallery: ndarray
) -> ndarray:
    """One strip of `best` at one view. It is spared the judge of views and the commonness."""
    strip = rows[:, top : top + 4].reshape(len(rows), -1)
    starts = range(max(top - 1, 0), min(top + 1, 28) + 1)
    copies = np.stack([rows[train, at : at + 4].reshape(train.sum(), -1) for at in starts])
    copies -= copies.mean(1, keepdims=True)
    flat = copies.reshape(-1, copies.shape[2])
    axes = np.linalg.eigh(flat.T @ flat)[1][:, -320:]
    _, people = np.unique(subjects[train], return_inverse=True)
    members = (people == np.arange(people.max() + 1)[:, None]).astype(np.float32)
    reduced = copies @ axes
    means = (members / members.sum(1, keepdims=True) @ reduced)[:, people].reshape(-1, 320)
    deviations = reduced.reshape(-1, 320) - means
    within = (deviations.T @ deviations).astype(float)
    shrunk = within + 0.3 * within.diagonal().mean() * np.eye(320)
    directions = scipy.linalg.eigh(means.T @ means + 0.1 * within, shrunk)[1][:, -128:]
    codes = (strip - strip[train].mean(0)) @ (axes @ directions).astype(np.float32)
    codes /= np.linalg.norm(codes, axis=1, keepdims=True)
    cosines = codes[probe] @ codes[gallery].T
    return -cosines * np.sqrt(np.abs(cosines))


def _bells(pixels: int, samples: int, blur: float) -> ndarray:
    apart = (
        (np.arange(pixels) + 0.5) * samples / pixels - np.arange(samples)[:, None] - 0.5
    ) / blur
    bell = np.exp(-(apart**2) / 2) * samples / pixels / blur / 2.507 * (np.abs(apart) < 5)
    return np.array([bell, bell * apart / blur, bell * (apart**2 - 1) / blur**2], np.float32)


DOWN, ACROSS, POOLING = _bells(64, 32, 0.55) / 255, _bells(44, 22, 0.55), _bells(22, 8, 6 / 11)[0]
WIDTHS = 0.5 + 0.75 * np.arange(16, dtype=np.float32)[:, None, None]


def edges(frames: ndarray) -> ndarray:
    """The maps of `best`. It is spared centring the frames, and weighing each by the others."""
    along = [
        (frames.reshape(-1, 44).astype(np.float32) @ one.T).reshape(-1, 64, 22) for one in ACROSS
    ]
    orders = (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
    dx, dy, dxx, dxy, dyy = (DOWN[in_y] @ along[in_x][:-1] for in_x, in_y in orders)
    body, strength = DOWN[0] @ along[0], np.sqrt(dx * dx + dy * dy + 1e-8)
    x, y, change = dx / strength, dy / strength, 2 * np.diff(body, axis=0)
    curvature = 1.5 * (dxx * y * y - 2 * dxy * x * y + dyy * x * x)
    signed = [strength * n * n * n for n in (x, 0.7071 * (x + y), y, 0.7071 * (y - x))]
    signed += [change * x, change * y, curvature * x * x, curvature * y * y]
    net, gross = np.array([(one.mean(0), np.abs(one).mean(0)) for one in signed]).swapaxes(0, 1)
    maps = np.concatenate([gross + net, gross - net]) @ POOLING.T / 2
    widths = (
        np.exp(-np.minimum((body[:-1].sum(2) - WIDTHS) ** 2 / 0.72, 50)).mean(1).reshape(2, 8, 32)
    )
    return np.maximum(np.concatenate([maps, 0.2 * widths.swapaxes(1, 2)]), 0) ** 0.35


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
    if method == "best":
        return edges(frames)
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
