"""MuJoCo, with its loop of steps in C."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from mujoco import rollout

from . import common


def simulate(bodies: str, dt: float, steps: int, option: str, extra: str = "") -> tuple[float, Any, Any]:
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco>{extra}<option timestep="{dt}" gravity="0 -9.81 0" {option}>
        <flag autoreset="disable"/></option><worldbody>{bodies}</worldbody></mujoco>"""
    )

    def prepare() -> Callable[[], Any]:
        data = mujoco.MjData(model)
        return lambda: mujoco.mj_step(model, data, steps) or data

    seconds, data = common.best(prepare)
    return seconds, model, data


def chain() -> dict[str, float]:
    link = '<joint axis="0 0 1"/><inertial pos="0.1 0 0" mass="0.1" diaginertia="1e-9 1e-9 1e-9"/>'
    bodies = f"<body>{link}" + f'<body pos="0.1 0 0">{link}' * 49 + "</body>" * 50
    seconds, model, data = simulate(bodies, 1e-3, 1000, 'integrator="RK4"')
    for update in (mujoco.mj_forward, mujoco.mj_energyPos, mujoco.mj_energyVel):
        update(model, data)
    return {"seconds": seconds, "error": abs(data.energy.sum() / 125.0775)}


def pile() -> dict[str, float]:
    places = np.array(list(np.ndindex(10, 10, 10))) * 0.55 + [0, 0.3, 0]
    box = '<body pos="{} {} {}"><freejoint/><geom type="box" size=".25 .25 .25"/></body>'
    bodies = '<geom type="plane" size="0 0 1" zaxis="0 1 0"/>' + "".join(box.format(*at) for at in places)
    extra = '<size memory="1G"/><default><geom density="1" friction="0.5"/></default>'
    seconds, _, data = simulate(bodies, 1 / 60, 300, 'solver="Newton"', extra)
    return {"seconds": seconds, "error": abs(data.qpos[1::7].mean() - 2.5)}


def drape() -> dict[str, float]:
    spacing = 1 / (common.SIDE - 1)
    bodies = f"""<geom type="plane" size="0 0 1" zaxis="0 1 0"/>
        <geom type="sphere" size=".2" pos=".5 .2 .5" friction=".4"/>
        <flexcomp name="cloth" type="grid" dim="2" count="{common.SIDE} {common.SIDE} 1" spacing="{spacing} {spacing} 1"
            pos=".5 .5 .5" zaxis="0 1 0" radius=".001" mass=".2">
            <edge equality="true"/><contact friction=".4" selfcollide="auto"/>
        </flexcomp>"""
    option = 'solver="CG" tolerance="1e-6" jacobian="sparse"'
    seconds, _, data = simulate(bodies, 0.002, 1000, option, '<size memory="1G"/>')
    return {"seconds": seconds, "error": max(0.0, -data.flexvert_xpos[:, 1].min())}


def figure() -> dict[str, float]:
    spec = mujoco.MjSpec.from_file("scenes/figure.xml")
    for name in sorted(joint.name for joint in spec.joints if joint.name):
        spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(kp=20)
    model, kind = spec.compile(), mujoco.mjtState.mjSTATE_FULLPHYSICS
    data, start = mujoco.MjData(model), np.zeros(mujoco.mj_stateSize(model, kind))
    mujoco.mj_getState(model, data, start, kind)
    targets = 0.5 * np.sin(3 * 0.002 * np.arange(2500)[:, None] + np.arange(model.nu))
    seconds, _ = common.best(lambda: lambda: rollout.rollout(model, data, start, targets))
    return {"seconds": seconds}


common.serve(chain, pile, drape, figure)
