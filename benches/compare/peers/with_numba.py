"""Loops as one would write them for Numba. The pairs' loop may reorder its sums, and so uses SIMD."""

import numba
import numpy as np
from numpy.typing import NDArray

from . import common
from .common import BODIES, BODY_DT, BODY_STEPS, DAMPING, GRAVITY, KNOT_MASS, KNOTS, SOFTENING, STIFFNESS, Array

CLOTH_DT, CLOTH_STEPS, CLOTH_MEAN_HEIGHT = 2e-5, 2000, -0.007821143066851128


@numba.njit(fastmath=True, error_model="numpy")
def kick(
    x: Array, y: Array, z: Array, px: float, py: float, pz: float, vx: Array, vy: Array, vz: Array
) -> tuple[float, float, float]:
    """Kicks the bodies toward p, and returns the opposite kick."""
    ax = ay = az = 0.0
    for j in range(len(x)):
        dx, dy, dz = x[j] - px, y[j] - py, z[j] - pz
        r2 = dx * dx + dy * dy + dz * dz + SOFTENING * SOFTENING
        w = BODY_DT / BODIES / (r2 * np.sqrt(r2))
        ax, ay, az = ax + w * dx, ay + w * dy, az + w * dz
        vx[j], vy[j], vz[j] = vx[j] - w * dx, vy[j] - w * dy, vz[j] - w * dz
    return ax, ay, az


@numba.njit
def leapfrog(x: Array, v: Array) -> None:
    for _ in range(BODY_STEPS):
        x += BODY_DT / 2 * v
        for i in range(BODIES):
            a = kick(x[0, :i], x[1, :i], x[2, :i], x[0, i], x[1, i], x[2, i], v[0], v[1], v[2])
            for k in range(3):
                v[k, i] += a[k]
        x += BODY_DT / 2 * v


@numba.njit(error_model="numpy")
def hang(x: Array, firsts: NDArray[np.uint32], seconds: NDArray[np.uint32], rest: Array, free: Array) -> Array:
    v, f = np.zeros((KNOTS, 3)), np.zeros((KNOTS, 3))
    for _ in range(CLOTH_STEPS):
        for s in range(len(rest)):
            a, b = firsts[s], seconds[s]
            dx, dy, dz = x[b, 0] - x[a, 0], x[b, 1] - x[a, 1], x[b, 2] - x[a, 2]
            length = np.sqrt(dx * dx + dy * dy + dz * dz)
            inverse = 1 / length
            rate = dx * (v[b, 0] - v[a, 0]) + dy * (v[b, 1] - v[a, 1]) + dz * (v[b, 2] - v[a, 2])
            w = (STIFFNESS * (length - rest[s]) + DAMPING * rate * inverse) * inverse
            f[a, 0], f[a, 1], f[a, 2] = f[a, 0] + w * dx, f[a, 1] + w * dy, f[a, 2] + w * dz
            f[b, 0], f[b, 1], f[b, 2] = f[b, 0] - w * dx, f[b, 1] - w * dy, f[b, 2] - w * dz
        for i in range(KNOTS):
            f[i, 1] -= KNOT_MASS * GRAVITY
            for k in range(3):
                v[i, k] += CLOTH_DT / KNOT_MASS * free[i] * f[i, k]
                x[i, k] += CLOTH_DT * v[i, k]
                f[i, k] = 0
    return x


def nbody() -> dict[str, float]:
    seconds, _ = common.best(
        lambda: lambda: leapfrog(np.array(common.CLUSTER.T, float, order="C"), np.zeros((3, BODIES)))
    )
    return {"seconds": seconds}


def cloth() -> dict[str, float]:
    start, ends, rest, free = common.cloth()
    seconds, x = common.best(lambda: lambda: hang(start.copy(), ends[0], ends[1], rest, free))
    return {"seconds": seconds, "error": abs(x[:, 1].mean() - CLOTH_MEAN_HEIGHT)}


common.serve(nbody, cloth)
