"""Loads the models of pybullet and gymnasium, and compares them with Pinocchio (URDF) and MuJoCo (MJCF).

Usage: models.py SPRUNG [PART_OF_A_PATH..], with the packages of requirements-models.txt. At random angles, speeds and
controls it compares the links' positions and the joints' accelerations. It exits with 1 if any differ by over 1e-6.
"""

import importlib.util
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np
import pinocchio

STATES = 3
TOLERANCE = 1e-6

# Contacts are left out on both sides, since MuJoCo's are soft.
SCRIPT = """
world.gravity = [0, 0, -9.81];
let model = world.load_model(PATH);
for body in world.bodies { body.collide = false; }
let found = [];
for state in STATES {
    for name in state.joints.keys() {
        let joint = model.joints[name];
        let given = state.joints[name];
        if given[2] { joint.angle = given[0]; } else { joint.offset = given[0]; }
    }
    for name in state.joints.keys() { let joint = model.joints[name]; joint.speed = state.joints[name][1]; }
    for name in state.controls.keys() { let it = model.actuators[name]; it.control = state.controls[name]; }
    let own = #{ links: #{}, accelerations: #{} };
    for name in model.links.keys() { let pos = model.links[name].pos; own.links[name] = [pos.x, pos.y, pos.z]; }
    for name in state.joints.keys() { own.accelerations[name] = model.joints[name].acceleration; }
    found.push(own);
}
print(#{ found: found }.to_json());
world.duration = 0;
"""


class State(NamedTuple):
    # By name: the value, the speed, and whether it turns.
    joints: dict[str, tuple[float, float, bool]]
    controls: dict[str, float]
    links: dict[str, Any]
    # Empty where the peer has none that are exact: its mass matrix is singular, or it has soft equalities.
    accelerations: dict[str, float]


def within(random: np.random.Generator, low: float, high: float) -> float:
    low, high = (low, high) if low < high and high - low < 1e3 else (-1, 1)
    return float(low + (high - low) * random.uniform(0.1, 0.9))


def by_mujoco(path: Path, random: np.random.Generator) -> State:
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    data = mujoco.MjData(model)
    joints = [it for it in map(model.joint, range(model.njnt)) if it.name and it.type[0] >= 2]
    for joint in joints:
        data.qpos[joint.qposadr] = within(random, *(joint.range if joint.limited[0] else (-1, 1)))
        data.qvel[joint.dofadr] = random.uniform(-2, 2)
    data.qfrc_applied[:] = -model.dof_frictionloss * np.sign(data.qvel)
    controls = {}
    for actuator in map(model.actuator, range(model.nu)):
        if name := actuator.name or (model.joint(actuator.trnid[0]).name if actuator.trntype[0] == 0 else ""):
            data.ctrl[actuator.id] = controls[name] = random.uniform(-1.5, 1.5)
    mujoco.mj_forward(model, data)
    return State(
        {it.name: (data.qpos[it.qposadr[0]], data.qvel[it.dofadr[0]], bool(it.type[0] == 3)) for it in joints},
        controls,
        {model.body(at).name: data.xpos[at].copy() for at in range(1, model.nbody)},
        {it.name: data.qacc[it.dofadr[0]] for it in joints if model.neq == 0},
    )


def by_pinocchio(path: Path, random: np.random.Generator) -> State:
    model = pinocchio.buildModelFromUrdf(str(path))
    data, q, names = model.createData(), pinocchio.neutral(model), list(model.names)
    single = {name: model.joints[at] for at, name in enumerate(names) if at > 0 and model.joints[at].nv == 1}
    tags = {it.get("name"): it for it in ElementTree.parse(path).findall("joint")}
    values = {
        name: within(random, model.lowerPositionLimit[it.idx_q], model.upperPositionLimit[it.idx_q])
        if it.nq == 1
        else within(random, -3, 3)
        for name, it in single.items()
    }
    # The speeds are G u, for those u that mimic no other.
    gears, leaders = np.eye(model.nv), dict(single)
    for name, joint in single.items():
        if (mimic := tags[name].find("mimic")) is not None:
            leader, ratio = mimic.attrib["joint"], float(mimic.get("multiplier", 1))
            values[name] = ratio * values[leader] + float(mimic.get("offset", 0))
            gears[joint.idx_v] = ratio * gears[single[leader].idx_v]
            del leaders[name]
    gears, speeds = gears[:, gears.any(axis=0)], np.zeros(model.nv)
    speeds[[it.idx_v for it in leaders.values()]] = random.uniform(-2, 2, len(leaders))
    speeds = (
        gears @ speeds[[at for at in range(model.nv) if at not in {single[it].idx_v for it in {*single} - {*leaders}}]]
    )
    for name, joint in single.items():
        value = values[name]
        q[joint.idx_q : joint.idx_q + joint.nq] = [value] if joint.nq == 1 else [np.cos(value), np.sin(value)]
    pinocchio.framesForwardKinematics(model, data, q)
    links = {
        frame.name: pose.translation.copy()
        for frame, pose in zip(model.frames, data.oMf, strict=True)
        if frame.type == pinocchio.FrameType.BODY
    }
    accelerations = {}
    if single:
        mass = gears.T @ pinocchio.crba(model, data, q) @ gears
        passive = model.damping * speeds + model.friction * np.sign(speeds)
        efforts = -gears.T @ (pinocchio.nonLinearEffects(model, data, q, speeds) + passive)
        if np.linalg.eigvalsh(mass)[0] > 1e-12 * np.trace(mass):
            found = gears @ np.linalg.solve(mass, efforts)
            accelerations = {name: found[it.idx_v] for name, it in leaders.items()}
    joints = {
        name: (values[name], speeds[it.idx_v], tags[name].get("type") != "prismatic") for name, it in leaders.items()
    }
    return State(joints, {}, links, accelerations)


def literal(value: Any) -> str:
    if isinstance(value, dict):
        return "#{" + ", ".join(f"{json.dumps(key)}: {literal(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(literal, value)) + "]"
    return json.dumps(value)


def compare(sprung: str, path: Path) -> tuple[str, str]:
    """The verdict, and what else there is to say."""
    random, peer = np.random.default_rng(1), by_pinocchio if path.suffix == ".urdf" else by_mujoco
    try:
        states = [peer(path, random) for _ in range(STATES)]
    except (ValueError, ElementTree.ParseError):
        states = []
    given = literal([{"joints": it.joints, "controls": it.controls} for it in states])
    with tempfile.NamedTemporaryFile("w", suffix=".rhai") as script:
        script.write(SCRIPT.replace("STATES", given).replace("PATH", literal(str(path))))
        script.flush()
        run = subprocess.run([sprung, "run", script.name, "--quiet"], capture_output=True, text=True, check=False)
    if run.returncode != 0:
        errors = [line for line in run.stderr.splitlines() if line.startswith("error")]
        return "refused" if states else "refused by both", (errors or [run.stderr])[0]
    if not states:
        return "loaded, though the peer refuses it", ""
    place = rate = 0.0
    for state, own in zip(states, json.loads(run.stdout.splitlines()[-1])["found"], strict=True):
        for name in state.links.keys() & own["links"].keys():
            place = max(place, np.abs(state.links[name] - own["links"][name]).max())
        size = max([1, *map(abs, state.accelerations.values())])
        rate = max([rate, *(abs(it - own["accelerations"][name]) / size for name, it in state.accelerations.items())])
    checked = "agrees" if states[0].accelerations else "agrees in pose" if states[0].joints else "agrees, no joints"
    return checked if max(place, rate) <= TOLERANCE else "DIFFERS", f"positions {place:.0e}, accelerations {rate:.0e}"


def files() -> list[Path]:
    specs = [importlib.util.find_spec(name) for name in ("pybullet_data", "gymnasium")]
    folders = [Path(spec.origin).parent for spec in specs if spec and spec.origin]
    every = sorted(path for folder in folders for kind in ("*.urdf", "*.xml") for path in folder.rglob(kind))
    return [path for path in every if path.suffix == ".urdf" or b"<mujoco" in path.read_bytes()]


def main() -> int:
    verdicts: Counter[str] = Counter()
    for path in files():
        if not sys.argv[2:] or any(part in str(path) for part in sys.argv[2:]):
            verdict, detail = compare(sys.argv[1], path)
            verdicts[verdict] += 1
            print(f"{'/'.join(path.parts[-2:])}: {verdict}; {detail}", flush=True)
    print(dict(verdicts))
    return int("DIFFERS" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
