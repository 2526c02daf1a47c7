"""Loops as one would write them for Numba. The pairs' loop may reorder its sums, and so uses SIMD."""

from itertools import permutations

import numba
import numpy as np
from numpy.typing import NDArray

from . import common
from .common import BODIES, BODY_DT, BODY_STEPS, DAMPING, GRAVITY, KNOT_MASS, KNOTS, SOFTENING, STIFFNESS, Array

CLOTH_DT, CLOTH_STEPS, CLOTH_MEAN_HEIGHT = 2e-5, 2000, -0.007821143066851128
JELLY_SIDE, JELLY_ROUNDS, SHEAR, BULK = 20, 20, 1e5 / 2.6, 1e5 * 0.3 / 0.52 + 1e5 / 2.6

Triple = tuple[float, float, float]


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


@numba.njit(inline="always")
def combine(u: Triple, v: Triple, w: Triple, a: float, b: float, c: float) -> Triple:
    return (a * u[0] + b * v[0] + c * w[0], a * u[1] + b * v[1] + c * w[1], a * u[2] + b * v[2] + c * w[2])


@numba.njit(inline="always")
def cross(u: Triple, v: Triple) -> Triple:
    return (u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0])


@numba.njit(inline="always")
def offset(x: Array, start: int, end: int) -> Triple:
    return (x[end, 0] - x[start, 0], x[end, 1] - x[start, 1], x[end, 2] - x[start, 2])


@numba.njit(fastmath=True)
def elastic_forces(x: Array, corners: NDArray[np.int64], inverses: Array, volumes: Array, f: Array) -> None:
    """Of Neo-Hookean tetrahedra, whose stress is P = mu F + (lambda (J - 1) - mu) cof F."""
    f[:] = 0
    for e in range(len(corners)):
        first, m = corners[e, 0], inverses[e]
        u, v, w = offset(x, first, corners[e, 1]), offset(x, first, corners[e, 2]), offset(x, first, corners[e, 3])
        a = combine(u, v, w, m[0, 0], m[1, 0], m[2, 0])
        b = combine(u, v, w, m[0, 1], m[1, 1], m[2, 1])
        c = combine(u, v, w, m[0, 2], m[1, 2], m[2, 2])
        bc, ca, ab = cross(b, c), cross(c, a), cross(a, b)
        s = BULK * (a[0] * bc[0] + a[1] * bc[1] + a[2] * bc[2] - 1) - SHEAR
        p = (combine(a, bc, bc, SHEAR, s, 0.0), combine(b, ca, ca, SHEAR, s, 0.0), combine(c, ab, ab, SHEAR, s, 0.0))
        for i in range(3):
            pull = combine(p[0], p[1], p[2], m[i, 0], m[i, 1], m[i, 2])
            for k in range(3):
                f[corners[e, i + 1], k] -= volumes[e] * pull[k]
                f[first, k] += volumes[e] * pull[k]


def nbody() -> dict[str, float]:
    seconds, _ = common.best(
        lambda: lambda: leapfrog(np.array(common.CLUSTER.T, float, order="C"), np.zeros((3, BODIES)))
    )
    return {"seconds": seconds}


def cloth() -> dict[str, float]:
    start, ends, rest, free = common.cloth()
    seconds, x = common.best(lambda: lambda: hang(start.copy(), ends[0], ends[1], rest, free))
    return {"seconds": seconds, "error": abs(x[:, 1].mean() - CLOTH_MEAN_HEIGHT)}


def jelly() -> dict[str, float]:
    """The forces alone, for one tetrahedron."""
    n = JELLY_SIDE
    rest, strides = np.array(list(np.ndindex(n, n, n))) / (n - 1), [n * n, n, 1]
    firsts = np.array(list(np.ndindex(n - 1, n - 1, n - 1))) @ strides
    paths = np.array([np.cumsum([0, *order]) for order in permutations(strides)])
    corners = (firsts[:, None, None] + paths).reshape(-1, 4)
    edges = (rest[corners[:, 1:]] - rest[corners[:, :1]]).transpose(0, 2, 1)
    arguments = (1.01 * rest, corners, np.linalg.inv(edges), abs(np.linalg.det(edges)) / 6, np.zeros_like(rest))
    seconds, _ = common.best(lambda: lambda: [elastic_forces(*arguments) for _ in range(JELLY_ROUNDS)])
    return {"seconds": seconds / JELLY_ROUNDS / len(corners)}


common.serve(nbody, cloth, jelly)
