"""Timing, and the problems that several peers share."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
T = TypeVar("T")

MOON = 0.012277471
ARENSTORF_START = [0.994, 0.0, 0.0, -2.00158510637908252240537862224]
ARENSTORF_PERIOD = 17.0652165601579625588917206249

BODIES, BODY_STEPS, BODY_DT, SOFTENING = 2048, 20, 1e-3, 0.01
CLUSTER = 2 * (np.arange(1, BODIES + 1)[:, None] * np.sqrt([2.0, 3.0, 5.0]) % 1) - 1

SIDE, STIFFNESS, DAMPING, GRAVITY = 64, 500.0, 0.05, 9.81
KNOTS = SIDE * SIDE
KNOT_MASS = 0.2 / KNOTS


def arenstorf(state: Sequence[Any]) -> list[Any]:
    """On numbers, or on heyoka's symbols."""
    x, y, vx, vy = state
    earth = (1 - MOON) * ((x + MOON) ** 2 + y**2) ** -1.5
    moon = MOON * ((x - (1 - MOON)) ** 2 + y**2) ** -1.5
    return [vx, vy, x + 2 * vy - earth * (x + MOON) - moon * (x - (1 - MOON)), y - 2 * vx - (earth + moon) * y]


def cloth() -> tuple[Array, NDArray[np.uint32], Array, Array]:
    """The positions, the two ends of each spring, the rest lengths, and 1 for each knot that is free."""
    pos = np.array([(i, 0, j) for i in range(SIDE) for j in range(SIDE)], float) / (SIDE - 1)
    pairs = [
        (i * SIDE + j, (i + di) * SIDE + j + dj)
        for di, dj in ((1, 0), (0, 1), (1, 1), (1, -1), (2, 0), (0, 2))
        for i in range(SIDE - di)
        for j in range(SIDE)
        if 0 <= j + dj < SIDE
    ]
    ends, free = np.array(pairs, np.uint32).T.copy(), np.ones(KNOTS)
    free[[0, SIDE - 1]] = 0
    return pos, ends, np.linalg.norm(pos[ends[1]] - pos[ends[0]], axis=1), free


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def best(prepare: Callable[[], Callable[[], T]]) -> tuple[float, T]:
    """The fastest of 3 runs, or of as many as fit in 0.3 s. Preparing one is not timed."""
    runs: list[tuple[float, T]] = []
    deadline = time.process_time() + 0.3
    while len(runs) < 3 or time.process_time() < deadline:
        runs.append(timed(prepare()))
    return min(runs, key=lambda run: run[0])


def serve(*scenes: Callable[[], dict[str, float]]) -> None:
    """Prints the result of the scene that the command line names."""
    print(json.dumps(next(scene for scene in scenes if scene.__name__ == sys.argv[1])()))
