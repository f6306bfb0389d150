"""One mesh over every device of every host, and moving arrays on and off it."""

from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

AXIS = "batch"
SPLIT, WHOLE = PartitionSpec(AXIS), PartitionSpec()


def mesh() -> Mesh:
    # Explicit axes, the default of jax.make_mesh, would refuse `table[ids]`.
    return Mesh(np.array(jax.devices()), (AXIS,), axis_types=(AxisType.Auto,))


def place(tree: PyTree, spec: PartitionSpec) -> Any:
    """Puts arrays that every host has in full on the mesh: SPLIT by their first axis, or WHOLE."""
    sharding = NamedSharding(mesh(), spec)
    if jax.process_count() == 1:
        return jax.device_put(tree, sharding)
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(np.shape(x), sharding, np.asarray(x).__getitem__),
        tree,
    )


def is_leader() -> bool:
    """Whether this is the one process that writes files and progress."""
    return jax.process_index() == 0


def wait_for_all(name: str) -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices(name)
