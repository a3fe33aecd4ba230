"""Draw the demo's sample digits as .npy files: float32, of shape [1, 28, 28, 1], white on black.

Usage: python draw.py OUT_DIR    (needs NumPy)
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]  # Rows of (x, y), in pixels from the top left.

SIDE = 28
PEN_RADIUS = 1.1
POINTS_PER_STROKE = 100


def line(start: tuple[float, float], end: tuple[float, float]) -> Points:
    return np.linspace(start, end, POINTS_PER_STROKE)


def arc(x: float, y: float, width: float, height: float, start: float, end: float) -> Points:
    """Part of an ellipse around (x, y), between two angles in degrees, clockwise from the right."""
    angles = np.radians(np.linspace(start, end, POINTS_PER_STROKE))
    return np.stack([x + width / 2 * np.cos(angles), y + height / 2 * np.sin(angles)], axis=1)


DIGITS: dict[str, list[Points]] = {
    "zero": [arc(14, 14, 12, 18, 0, 360)],
    "two": [arc(13.5, 9.5, 10, 9, 190, 400), line((17.3, 12.4), (8, 22)), line((8, 22), (21, 22))],
    "three": [arc(13, 9, 11, 8, 210, 450), arc(13, 18, 13, 10, 270, 510)],
    "four": [line((10, 5), (7, 16)), line((7, 16), (21, 15)), line((18, 6), (16, 23))],
    "seven": [line((7, 8), (20, 7)), line((20, 7), (12, 25))],
}


def render(strokes: list[Points]) -> NDArray[np.float32]:
    rows, columns = np.mgrid[:SIDE, :SIDE]
    x, y = np.concatenate(strokes).T
    distance = np.hypot(columns[..., None] - x, rows[..., None] - y).min(axis=-1)
    ink: NDArray[np.float32] = np.clip(PEN_RADIUS + 0.5 - distance, 0, 1).astype(np.float32)
    return ink.reshape(1, SIDE, SIDE, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path)
    out_dir = parser.parse_args().out_dir
    for name, strokes in DIGITS.items():
        np.save(out_dir / f"{name}.npy", render(strokes))


if __name__ == "__main__":
    main()
