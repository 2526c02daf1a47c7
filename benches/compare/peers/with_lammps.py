"""LAMMPS, as the program `lmp`, with its tuned Lennard-Jones style."""

import re
import subprocess

from . import common

MELT = """
units lj
lattice fcc 0.8442
region cube block 0 20 0 20 0 20
create_box 1 cube
create_atoms 1 box
mass 1 1
velocity all create 1.44 1 dist gaussian
pair_style lj/cut 2.5
pair_modify shift yes
pair_coeff 1 1 1 1
neighbor 0.3 bin
neigh_modify every 1 delay 0 check yes
timestep 0.005
fix move all nve
run 100
"""


def melt() -> dict[str, float]:
    def seconds() -> float:
        command = ["lmp", "-log", "none", "-suffix", "opt"]
        output = subprocess.run(command, input=MELT, capture_output=True, text=True, check=True).stdout
        return float(re.findall(r"Loop time of (\S+)", output)[0])

    return {"seconds": min(seconds() for _ in range(3))}


common.serve(melt)
