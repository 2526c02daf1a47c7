"""JAX's reverse mode through a scan of RK4 steps, in double precision."""

import os

import jax
import jax.numpy as jnp

from . import common

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
jax.config.update("jax_enable_x64", True)
KNOTS, STEPS, DT, REST, MASS = 100, 1000, 0.002, 0.1, 0.1


def loss(stiffnesses: jax.Array) -> jax.Array:
    def rates(state: jax.Array) -> jax.Array:
        offsets = jnp.diff(state[0], axis=0, prepend=0.0)
        pulls = (stiffnesses * (1 - REST / jnp.linalg.norm(offsets, axis=1)))[:, None] * offsets
        forces = jnp.diff(pulls, axis=0, append=0.0)
        return jnp.stack([state[1], forces / MASS - jnp.array([0, common.GRAVITY, 0])])

    def step(state: jax.Array, _: None) -> tuple[jax.Array, None]:
        slopes = [rates(state)]
        for share in (0.5, 0.5, 1.0):
            slopes.append(rates(state + share * DT * slopes[-1]))
        return state + DT / 6 * (slopes[0] + 2 * slopes[1] + 2 * slopes[2] + slopes[3]), None

    start = jnp.zeros((2, KNOTS, 3)).at[0, :, 0].set(REST * jnp.arange(1, KNOTS + 1))
    return (jax.lax.scan(step, start, length=STEPS)[0][0] ** 2).sum()


def gradient() -> dict[str, float]:
    start, compiled = jnp.linspace(500, 1000, KNOTS), jax.jit(jax.grad(loss))
    first_seconds, _ = common.timed(lambda: compiled(start).block_until_ready())
    seconds, slopes = common.best(lambda: lambda: compiled(start).block_until_ready())
    by_difference = (loss(start + 0.01) - loss(start - 0.01)) / 0.02
    return {"seconds": seconds, "first_seconds": first_seconds, "error": float(abs(slopes.sum() / by_difference - 1))}


common.serve(gradient)
