"""SciPy's DOP853, its LSODA with exact Jacobians, and SuperLU for the cloth."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.sparse.linalg import splu

from . import common
from .common import DAMPING, GRAVITY, KNOT_MASS, KNOTS, STIFFNESS, Array


def solve(f: Callable[[float, Array], object], y0: list[float], end: float, **options: object) -> tuple[float, Array]:
    seconds, solution = common.best(lambda: lambda: solve_ivp(f, (0, end), y0, **options))
    assert solution.success, solution.message
    return seconds, solution.y[:, -1]


def arenstorf() -> dict[str, float]:
    start, end = common.ARENSTORF_START, common.ARENSTORF_PERIOD
    seconds, y = solve(lambda _, y: common.arenstorf(y.tolist()), start, end, method="DOP853", rtol=1e-10, atol=1e-10)
    return {"seconds": seconds, "error": abs(y - start).max()}


def pleiades() -> dict[str, float]:
    masses, eye = np.arange(1.0, 8.0), np.eye(7)

    def f(_: float, s: Array) -> Array:
        dx, dy = s[:7] - s[:7, None], s[7:14] - s[7:14, None]
        w = (dx * dx + dy * dy + eye) ** -1.5
        return np.concatenate((s[14:], (w * dx) @ masses, (w * dy) @ masses))

    start = [3, 3, -1, -3, 2, -2, 2, 3, -3, 2, 0, 0, -4, 4, 0, 0, 0, 0, 0, 1.75, -1.5, 0, 0, 0, -1.25, 1, 0, 0]
    return {"seconds": solve(f, start, 3, method="DOP853", rtol=1e-10, atol=1e-10)[0]}


def robertson() -> dict[str, float]:
    def f(_: float, y: Array) -> list[float]:
        a, b, c = y.tolist()
        slow, fast = 0.04 * a - 1e4 * b * c, 3e7 * b * b
        return [-slow, slow - fast, fast]

    def jacobian(_: float, y: Array) -> list[list[float]]:
        b, c = y.tolist()[1:]
        return [[-0.04, 1e4 * c, 1e4 * b], [0.04, -1e4 * c - 6e7 * b, -1e4 * b], [0, 6e7 * b, 0]]

    seconds, y = solve(f, [1, 0, 0], 1e5, method="LSODA", jac=jacobian, rtol=1e-8, atol=1e-12)
    expected = [0.017865921142099995, 7.274751468436527e-08, 0.9821340061103868]
    return {"seconds": seconds, "error": abs(y / expected - 1).max()}


def vanderpol() -> dict[str, float]:
    def f(_: float, y: Array) -> list[float]:
        x, v = y.tolist()
        return [v, 1000 * (1 - x * x) * v - x]

    def jacobian(_: float, y: Array) -> list[list[float]]:
        x, v = y.tolist()
        return [[0, 1], [-2000 * x * v - 1, 1000 * (1 - x * x)]]

    seconds, y = solve(f, [2, 0], 3000, method="LSODA", jac=jacobian, rtol=1e-8, atol=1e-8)
    return {"seconds": seconds, "error": abs(y - [-1.5106069367441115, 0.0011783800007309111]).max()}


def cloth_implicit() -> dict[str, float]:
    """One Newton step of backward Euler a frame, without the negative stiffness of compressed springs."""
    (start, ends, rest, free), h = common.cloth(), 1 / 60
    springs = np.arange(len(rest))
    edges = sparse.csr_array((np.repeat([-1.0, 1.0], len(rest)), (np.tile(springs, 2), ends.ravel())))
    free_edges = sparse.kron(edges @ sparse.diags_array(free), sparse.eye_array(3), format="csr")

    def run() -> Array:
        x, v = start.copy(), 0 * start
        for _ in range(10):
            offset = edges @ (x + h * v)
            length = np.linalg.norm(offset, axis=1)
            n = offset / length[:, None]
            tension = STIFFNESS * (length - rest) + DAMPING * (n * (edges @ v)).sum(1)
            residual = h * (edges.T @ (tension[:, None] * n) + [0, KNOT_MASS * GRAVITY, 0]) * free[:, None]
            along, across = n[:, :, None] * n[:, None, :], np.maximum(h * h * tension / length, 0)
            blocks = (h * h * STIFFNESS + h * DAMPING) * along + across[:, None, None] * (np.eye(3) - along)
            stiffness = sparse.bsr_array((blocks, springs, np.arange(len(rest) + 1))).tocsr()
            matrix = KNOT_MASS * sparse.eye_array(3 * KNOTS) + free_edges.T @ stiffness @ free_edges
            factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
            v -= factors.solve(residual.ravel()).reshape(KNOTS, 3)
            x += h * v
        return x

    seconds, x = common.best(lambda: run)
    return {"seconds": seconds, "error": abs(x[:, 1].mean() + 0.13023980793733375)}


common.serve(arenstorf, pleiades, robertson, vanderpol, cloth_implicit)
