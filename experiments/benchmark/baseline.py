"""The yardstick: the GERF paper's methods as a careful researcher writes them in NumPy and SciPy.

It already uses the pair-free scatter and separable Gabor filters. As a script it is the whole job
for `gabor_sd_gerf` on an OpenGait zip of CASIA-B, which it unpickles, so give it trusted ones only.
"""

import pickle
import sys
import zipfile

import cv2
import numpy as np
import scipy.linalg
from numpy import ndarray


def hats(size: int, step: int) -> ndarray:
    points = np.arange(-(-(size - 1) // step) + 1)
    return np.maximum(0, 1 - np.abs(np.arange(size)[:, None] / step - points))


def roughness(size: int) -> ndarray:
    first, second = (np.diff(np.eye(size), order, axis=0) for order in (1, 2))
    return first.T @ first + second.T @ second


def pair_scatter(geis: ndarray, pairs: ndarray, by_level: ndarray, by_row: ndarray) -> ndarray:
    """Through the graph Laplacian of the marked pairs."""
    laplacian, levels, rows = np.diag(pairs.sum(1)) - pairs, by_level.shape[1], []
    for row in geis.transpose(1, 0, 2):
        weights = by_level[row].reshape(len(geis), -1)
        rows.append(weights.reshape(-1, levels).T @ (laplacian @ weights).reshape(-1, levels))
    scatter = np.einsum("ya,yb,yij->aibj", by_row, by_row, np.array(rows), optimize=True)
    return scatter.reshape(by_row.shape[1] * levels, -1)


def fit_gerf(geis: ndarray, subjects: ndarray, spatial: bool) -> ndarray:
    """Look-up tables of shape (responses, rows, 256)."""
    by_level = hats(256, 16 if spatial else 1)
    by_row = hats(geis.shape[1], 8) if spatial else np.ones((geis.shape[1], 1))
    levels, rows = by_level.shape[1], by_row.shape[1]
    same = (subjects[:, None] == subjects).astype(float)
    within, between = (pair_scatter(geis, pairs, by_level, by_row) for pairs in (same, 1 - same))
    within += 1e3 * (
        np.kron(np.eye(rows), roughness(levels)) + np.kron(roughness(rows), np.eye(levels))
    )
    basis = scipy.linalg.null_space(np.ones((1, rows * levels)))
    vectors = scipy.linalg.eigh(basis.T @ between @ basis, basis.T @ within @ basis)[1]
    best = (basis @ vectors[:, ::-1][:, : 10 if spatial else 1]).T
    grid = (best / np.linalg.norm(best, axis=1, keepdims=True)).reshape(-1, rows, levels)
    return np.einsum("ya,nai,vi->nyv", by_row, grid, by_level, optimize=True).astype(np.float32)


def gabor_bands(size: int, frequency: float, envelope: float, reach: int) -> ndarray:
    offset = np.arange(size) - 2 * np.arange(size // 2)[:, None]
    taps = envelope * np.exp(-((envelope * offset) ** 2) / 2 + 1j * frequency * offset)
    return np.where(np.abs(offset) <= reach, taps, 0).astype(np.complex64)


def gabor(
    images: ndarray, scales: int = 5, turns: int = 8, reach: int = 11, sigma: float = 2
) -> ndarray:
    count, height, width = images.shape
    out = np.empty((count, scales, height // 2, turns, width // 2), np.float32)
    flat = np.ascontiguousarray(images.transpose(1, 0, 2)).reshape(-1, width)
    for scale, turn in np.ndindex(scales, turns):
        wave, angle = np.pi / 2 / 2 ** (scale / 2), np.pi * turn / turns
        down = gabor_bands(height, wave * np.sin(angle), wave / (sigma * np.pi), reach)
        across = gabor_bands(width, wave * np.cos(angle), wave / (sigma * np.pi), reach)
        rows = (flat @ np.ascontiguousarray(across.T).view(np.float32)).view(np.complex64)
        response = np.abs(down @ rows.reshape(height, -1))
        out[:, scale, :, turn] = response.reshape(height // 2, count, -1).transpose(1, 0, 2)
    return out.reshape(count, scales * (height // 2), -1)


def fit_2dpca_2dlda(features: ndarray, subjects: ndarray, keep: int) -> tuple[ndarray, ndarray]:
    centred = (features - features.mean(0)).reshape(-1, features.shape[2])
    variance, right = np.linalg.eigh((centred.T @ centred).astype(float))
    kept = np.searchsorted(np.cumsum(variance[::-1]) / variance.sum(), 0.99) + 1
    right = right[:, ::-1][:, :kept].astype(np.float32)
    reduced = (centred @ right).reshape(*features.shape[:2], kept)
    names, index = np.unique(subjects, return_inverse=True)
    means = np.stack([reduced[subjects == name].mean(0) for name in names])[index]

    def scatter(stack: ndarray) -> ndarray:
        flat = stack.transpose(1, 0, 2).reshape(stack.shape[1], -1)
        return (flat @ flat.T).astype(float)

    within = scatter(reduced - means)
    within += 1e-6 * within.diagonal().mean() * np.eye(len(within))
    left = scipy.linalg.eigh(scatter(means), within)[1][:, ::-1][:, :keep]
    return left.T.astype(np.float32), right


def z_distances(probes: ndarray, gallery: ndarray) -> ndarray:
    centre = gallery.mean(0)
    probes, gallery = ((x - centre).reshape(len(x), -1) for x in (probes, gallery))
    squares = (probes**2).sum(1)[:, None] + (gallery**2).sum(1) - 2 * probes @ gallery.T
    distances = np.sqrt(np.maximum(squares, 0))
    return (distances - distances.mean(1, keepdims=True)) / distances.std(1, keepdims=True)


def gerf_family(
    method: str, geis: ndarray, subjects: ndarray, roles: ndarray, keep: int = 40
) -> ndarray:
    """Scores of the method whose name lists its parts, for 8-bit GEIs. `keep` is gerfjax's d."""
    train, gallery, probe = (roles == role for role in ("train", "gallery", "probe"))
    tables = [np.tile(np.arange(256, dtype=np.float32) / 255, (geis.shape[1], 1))]
    if "gerf" in method:
        tables = list(fit_gerf(geis[train], subjects[train], "sd_" in method))
    scores = np.zeros((probe.sum(), gallery.sum()), np.float32)
    for table in tables:
        features = table[np.arange(geis.shape[1])[:, None], geis]
        if "gabor" in method:
            features = gabor(features)
        if "gabor" in method or "2dlda" in method:
            left, right = fit_2dpca_2dlda(features[train], subjects[train], keep)
            features = left @ (features @ right)
        scores += z_distances(features[probe], features[gallery])
    return scores


def load_casia_b(path: str) -> tuple[ndarray, ndarray, ndarray]:
    """GEIs, subjects and roles under the protocol `side`."""
    rows = []
    with zipfile.ZipFile(path) as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith("090.pkl")):
            subject, walk = name.split("/")[-4:-2]
            mean = pickle.loads(archive.read(name))[:, :, 10:54].mean(0)
            role = (
                "train"
                if subject <= "024"
                else "gallery"
                if "nm-01" <= walk <= "nm-04"
                else "probe"
            )
            if subject != "005":
                rows.append((np.rint(cv2.resize(mean, (88, 128))).astype(np.uint8), subject, role))
    geis, subjects, roles = map(np.array, zip(*rows, strict=True))
    return geis, subjects, roles


if __name__ == "__main__":
    _geis, _subjects, _roles = load_casia_b(sys.argv[1])
    _nearest = gerf_family("gabor_sd_gerf", _geis, _subjects, _roles).argmin(1)
    _named, _true = _subjects[_roles == "gallery"][_nearest], _subjects[_roles == "probe"]
    print(f"Rank-1: {np.mean(_named == _true):.1%}")
