"""REBOUND's direct sum with leapfrog, and its IAS15."""

from collections.abc import Callable

import rebound

from . import common

# Mass, position and velocity, in solar masses, AU and days.
PLANETS = [
    (1.00000597682, 0, 0, 0, 0, 0, 0),
    (9.54786104043e-4, -3.5023653, -3.8169847, -1.5507963, 0.00565429, -0.00412490, -0.00190589),
    (2.85583733151e-4, 9.0755314, -3.0458353, -1.6483708, 0.00168318, 0.00483525, 0.00192462),
    (4.37273164546e-5, 8.3101420, -16.2901086, -7.2521278, 0.00354178, 0.00137102, 0.00055029),
    (5.17759138449e-5, 11.4707666, -25.7294829, -10.8169456, 0.00288930, 0.00114527, 0.00039677),
]


def nbody() -> dict[str, float]:
    def prepare() -> Callable[[], object]:
        sim = rebound.Simulation()
        sim.integrator, sim.gravity, sim.softening, sim.dt = "leapfrog", "basic", common.SOFTENING, common.BODY_DT
        for x, y, z in common.CLUSTER:
            sim.add(m=1 / common.BODIES, x=x, y=y, z=z)
        return lambda: sim.steps(common.BODY_STEPS)

    return {"seconds": common.best(prepare)[0]}


def solar() -> dict[str, float]:
    def prepare() -> Callable[[], float]:
        sim = rebound.Simulation()
        sim.G, sim.integrator, sim.dt = 2.95912208286e-4, "ias15", 10.0
        for planet in PLANETS:
            sim.add(**dict(zip(("m", "x", "y", "z", "vx", "vy", "vz"), planet, strict=True)))
        sim.move_to_com()
        start = sim.energy()

        def run() -> float:
            sim.integrate(200_000.0)
            return float(abs(sim.energy() / start - 1))

        return run

    seconds, error = common.best(prepare)
    return {"seconds": seconds, "error": error}


common.serve(nbody, solar)
