"""heyoka's Taylor method, at a tolerance of 1e-10."""

from collections.abc import Callable

import heyoka

from . import common


def arenstorf() -> dict[str, float]:
    heyoka.llvm_state.set_diskcache_enabled(False)
    names = heyoka.make_vars("x", "y", "vx", "vy")
    system = list(zip(names, common.arenstorf(names), strict=True))
    set_up, solver = common.timed(lambda: heyoka.taylor_adaptive(system, common.ARENSTORF_START, tol=1e-10))

    def prepare() -> Callable[[], object]:
        solver.time, solver.state[:] = 0.0, common.ARENSTORF_START
        return lambda: solver.propagate_until(common.ARENSTORF_PERIOD)

    seconds, _ = common.best(prepare)
    error = abs(solver.state - common.ARENSTORF_START).max()
    return {"seconds": seconds, "first_seconds": set_up + seconds, "error": error}


common.serve(arenstorf)
