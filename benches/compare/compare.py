"""Times each scene beside its peer, on one thread. Then `threads` and `scale` time sprung alone.

Usage: compare.py RELEASE_FOLDER [CASE..]. It exits with 1 if a case misses its target.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
ROUNDS = 3

Result = dict[str, float]


class Case(NamedTuple):
    scene: str
    peer: str
    max_error: float
    target: float = 0
    params: str = ""
    counts_set_up: bool = False


CASES = {
    "drag": Case("drag", "interpreter", 1e-10, 200),
    "nbody": Case("nbody", "numba", 1e-8, 1),
    "nbody-script": Case("nbody", "rebound", 1e-8, 1.5, "law=script method=velocity_verlet"),
    "cloth": Case("cloth", "numba", 1e-12, 2),
    "cloth-implicit": Case("cloth_implicit", "scipy", 0.005, 5),
    "arenstorf": Case("arenstorf", "scipy", 5e-6, 100),
    "pleiades": Case("pleiades", "scipy", 2e-7, 30),
    "robertson": Case("robertson", "scipy", 5e-8, 5),
    "vanderpol": Case("vanderpol", "scipy", 5e-6, 3),
    "taylor": Case("arenstorf", "heyoka", 5e-7, 0.5, "method=taylor"),
    "taylor-first": Case("arenstorf", "heyoka", 5e-7, 3, "method=taylor", counts_set_up=True),
    "solar": Case("solar", "rebound", 2e-14, 1.5),
    "chain": Case("chain", "mujoco", 1e-6, 2),
    "pile": Case("pile", "mujoco", 0.002, 3),
    "jelly": Case("jelly", "numba", 1e-3, 1),
    "drape": Case("drape", "mujoco", 1e-4, 3),
    "melt": Case("melt", "lammps", 1e-3, 1.2),
    "figure": Case("figure", "mujoco", 1e-8, 1),
    "pile-rapier": Case("pile", "rapier", 0.05, 1 / 1.15, "method=rapier"),
    "pile-rapier-default": Case("pile", "rapier-default", 0.05, 0, "method=rapier"),
    "heap": Case("heap", "our-rapier", 0, 1),
    "heap-worst-frame": Case("heap", "our-rapier", 0, 0.5, "count=60 measure=worst"),
    "gradient": Case("gradient", "jax", 1e-5, 3),
    "gradient-first": Case("gradient", "jax", 1e-5, 20, counts_set_up=True),
    "gradient-cost": Case("gradient", "our-run", 1e-5, 0.2),
    "arenstorf-diffsol": Case("arenstorf", "diffsol", 5e-6),
    "pleiades-diffsol": Case("pleiades", "diffsol", 2e-7),
    "robertson-diffsol": Case("robertson", "diffsol", 5e-8),
    "vanderpol-diffsol": Case("vanderpol", "diffsol", 5e-6),
}
THREADED = {"gravitation": 10_000, "tree": 100_000, "cloth": 256 * 256, "heap": 1000, "melt": 32_000}
SMALLEST = {"gravitation": 1000, "tree": 10_000, "cutoff": 10_000, "cloth": 10_000, "chain": 1000}
HEAP_FRAMES = 45


def measure(command: list[str]) -> Result:
    """What the command prints last, with its peak resident size."""
    one_thread = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=HERE, env=os.environ | one_thread) as child:
        output = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    result: Result = json.loads(output.splitlines()[-1])
    return result | {"megabytes": usage.ru_maxrss / 1024}


def fastest(commands: list[list[str]], key: str = "seconds") -> list[Result]:
    """The best run of each. They take turns, so that a busy spell of the machine hits all."""
    rounds = [[measure(command) for command in commands] for _ in range(ROUNDS)]
    return [min(runs, key=lambda run: run[key]) for runs in zip(*rounds, strict=True)]


def sprung(folder: Path, scene: str, params: str, threads: int = 1) -> list[str]:
    flags = [f"--set={param}" for param in params.split()]
    return [str(folder / "sprung"), "run", f"scenes/{scene}.rhai", "--quiet", f"--threads={threads}", *flags]


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def head(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def compare(folder: Path, name: str) -> bool:
    case = CASES[name]
    command = sprung(folder, case.scene, case.params)
    if case.peer == "interpreter":
        other = [*command, "--interpret"]
    elif case.peer == "our-rapier":
        other = [*command, "--set=method=rapier"]
    elif case.peer == "our-run":
        other = [*command, "--set=work=run"]
    elif case.peer.startswith(("diffsol", "rapier")):
        other = [str(folder / "examples" / "peers"), case.scene, case.peer]
    else:
        other = [sys.executable, "-B", "-m", f"peers.with_{case.peer}", case.scene]
    key = "first_seconds" if case.counts_set_up else "seconds"
    ours, theirs = fastest([command, other], key)
    ratio = theirs[key] / ours[key]
    row(
        f"`{name}`",
        case.peer,
        *(duration(result[key]) for result in (ours, theirs)),
        f"{ratio:.3g}",
        f"{case.target:.3g}" if case.target else "",
        *(f"{result['error']:.0e}" if "error" in result else "" for result in (ours, theirs)),
    )
    return ratio >= case.target and ours["error"] <= case.max_error


def threads(folder: Path) -> None:
    head("Scene", "Bodies", "One thread", "Two", "Ratio")
    for kind, count in THREADED.items():
        scene, params = (kind, "") if kind in ("heap", "melt") else ("scale", f"kind={kind} count={count}")
        runs = fastest([sprung(folder, scene, params, n) for n in (1, 2)])
        one, two = (run["seconds"] for run in runs)
        row(kind, f"{count:,}", duration(one), duration(two), f"{one / two:.2f}")


def scale(folder: Path) -> None:
    head("Scene", "Bodies", "One step", "Memory")
    for kind, smallest in SMALLEST.items():
        for count in (smallest, 10 * smallest, 100 * smallest):
            run = measure(sprung(folder, "scale", f"kind={kind} count={count}"))
            row(kind, f"{count:,}", duration(run["seconds"]), f"{run['megabytes']:,.0f} MB")
    for count in (1000, 10_000, 100_000):
        run = measure(sprung(folder, "heap", f"count={count} frames={HEAP_FRAMES}"))
        row("heap", f"{count:,}", duration(run["seconds"] / HEAP_FRAMES), f"{run['megabytes']:,.0f} MB")


def main() -> int:
    tables = {"threads": threads, "scale": scale}
    folder, names = Path(sys.argv[1]).resolve(), sys.argv[2:] or [*CASES, *tables]
    if unknown := set(names) - {*CASES, *tables}:
        sys.exit(f"unknown: {', '.join(unknown)}; the cases are {', '.join([*CASES, *tables])}")
    if cases := [name for name in names if name in CASES]:
        head("Case", "Peer", "Our time", "Its time", "Ratio", "Target", "Our error", "Its error")
    missed = [name for name in cases if not compare(folder, name)]
    for name, table in tables.items():
        if name in names:
            table(folder)
    if missed:
        print(f"\nmissed: {', '.join(missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
