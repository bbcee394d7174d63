"""Shadows with a sharp outline, such as the sun's on a wall, which look like a second body."""

from typing import TypeAlias

import cv2
import numpy as np
from jaxtyping import Bool, Float

from gerfjax.preprocessing.body import Box, joined, window_of
from gerfjax.preprocessing.difference import SQUARE, Plane, Region, slopes

Slopes: TypeAlias = Float[np.ndarray, "2 rows columns"]

DEEPEST = 1.2  # darker than that is a body, whatever seems to show through
SMALLEST = 60  # pixels, for their texture to tell
SHOWING = 0.4  # the share of the wall's texture that a shadow keeps, at least
SURE = 6.5  # standard errors, counting each pixel as independent
EVEN = 0.15  # how far the depth of one shadow varies
PLAIN = 0.003  # a slope per pixel, under which a wall has no texture


def see_through(
    ratio: Plane, edges: Slopes, wall: Plane, is_dimmed: Region, is_flat: Region
) -> Region:
    """Evenly dimmed patches in which the wall's texture still shows, as it does through no body.

    `ratio` is the frame over the empty scene, `edges` its slopes, and `wall` that scene.
    """
    shadow = np.zeros(ratio.shape, bool)
    inner = cv2.erode((is_dimmed & is_flat & (ratio > -DEEPEST)).view(np.uint8), SQUARE)
    if len(pixels := np.flatnonzero(inner)) < SMALLEST:
        return shadow
    patches = cv2.connectedComponents(inner, connectivity=4)[1]
    behind, added = (one.reshape(2, -1).take(pixels, 1) for one in (slopes(wall), edges))
    owners = patches.take(pixels)
    for patch in np.flatnonzero(np.bincount(owners) >= SMALLEST):
        if _shows_texture(behind, added, owners == patch):
            depth = np.median(ratio.take(pixels[owners == patch]))
            core = joined(is_dimmed & (np.abs(ratio - depth) < EVEN), patches == patch)
            if _shows_texture(behind, added, core.take(pixels)):
                with_rim = cv2.dilate(core.view(np.uint8), SQUARE, iterations=2) > 0
                shadow |= with_rim & is_dimmed & (ratio > depth - EVEN)
    return shadow


def _shows_texture(
    wall: Float[np.ndarray, "2 pixels"],
    added: Float[np.ndarray, "2 pixels"],
    chosen: Bool[np.ndarray, " pixels"],
) -> bool:
    behind = wall.compress(chosen, 1)
    seen = behind + added.compress(chosen, 1)
    behind -= behind.mean(1, keepdims=True)  # clothes may well be shaded as the wall is
    shared, strength = np.vdot(behind, seen), np.vdot(behind, behind)
    by_chance = np.sqrt(strength * np.vdot(seen, seen) / seen.size)
    return bool(max(SHOWING * strength, SURE * by_chance) < shared < strength / SHOWING)


def twin_on_a_plain_wall(
    boxes: list[Box], mask: Region, ratio: Plane, wall: Plane, is_dimmed: Region, is_cut: bool
) -> Box | None:
    """Of two like shapes, the one that only dims the wall evenly, and less than the other.

    Their shapes may differ if one `is_cut` by the frame's edge.
    """
    shapes = [cv2.resize(mask[window_of(box)].view(np.uint8), (16, 32)) for box in boxes]
    if np.sum(shapes[0] & shapes[1]) < 0.6 * np.sum(shapes[0] | shapes[1]) and not is_cut:
        return None
    levels = [np.percentile(ratio[w][mask[w]], [25, 50]) for w in map(window_of, boxes)]
    for box, (deepest, usual), other in zip(boxes, levels, levels[::-1], strict=True):
        window = window_of(box)
        is_even = usual - deepest < EVEN / 2 and is_dimmed[window][mask[window]].mean() > 0.9
        is_unlike = other[0] < deepest - EVEN or other[1] > 0
        if is_even and is_unlike and np.median(np.abs(slopes(wall[window]))) < PLAIN:
            return box
    return None
