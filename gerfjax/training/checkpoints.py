"""Training kept on disk through orbax, so that a killed run goes on where it was.

Every host holds the whole state. Only the first has a folder, and it tells the others.
"""

import contextlib
import dataclasses
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

SECONDS = 30.0  # between two. A shorter training writes none, and does not wait for orbax to load.
KEPT = 2  # in case the last is damaged

logger = logging.getLogger("gerfjax")


@dataclasses.dataclass
class Checkpoints:
    """Those of one training. Without a folder, nothing is kept."""

    folder: Path | None
    last: float = dataclasses.field(default_factory=time.monotonic)

    def resumed(self, start: Any) -> Any:
        """The latest state that can be read, or else `start`."""
        if self.folder and self.folder.is_dir():
            start = self._latest(start)
        return multihost_utils.broadcast_one_to_all(start) if jax.process_count() > 1 else start

    def offer(self, step: int, state: Any, is_last: bool) -> None:
        """Saves the state if it is time to. The last one spares a second method the training."""
        is_due = time.monotonic() - self.last >= SECONDS
        if self.folder and (is_due or (is_last and self.folder.is_dir())):
            with self._manager() as (manager, arguments):
                leaves = jax.device_get(jax.tree.leaves(state))
                filled = {str(at): leaf for at, leaf in enumerate(leaves) if leaf.size}
                manager.save(step, args=arguments.StandardSave(filled), force=True)
            self.last = time.monotonic()

    def _latest(self, start: Any) -> Any:
        leaves, structure = jax.tree.flatten(jax.device_get(start))
        like = {str(at): np.asarray(leaf) for at, leaf in enumerate(leaves) if leaf.size}
        with self._manager() as (manager, arguments):
            for step in sorted(manager.all_steps(), reverse=True):
                try:
                    saved = manager.restore(step, args=arguments.StandardRestore(like))
                except Exception:  # orbax, TensorStore and JSON each have their own
                    logger.warning("The checkpoint of step %d is damaged, and is dropped.", step)
                    manager.delete(step)
                    continue
                logger.info("Training goes on from step %d.", step)
                found = (np.asarray(saved.get(str(at), leaf)) for at, leaf in enumerate(leaves))
                return jax.tree.unflatten(structure, found)
        return start

    @contextlib.contextmanager
    def _manager(self) -> Iterator[tuple[Any, Any]]:
        import orbax.checkpoint as orbax  # slow to import

        assert self.folder
        self.folder.mkdir(parents=True, exist_ok=True)
        alone = orbax.options.MultiprocessingOptions(primary_host=0, active_processes={0})
        options = orbax.CheckpointManagerOptions(
            max_to_keep=KEPT,
            create=False,
            cleanup_tmp_directories=True,
            enable_async_checkpointing=False,
            multiprocessing_options=alone,
        )
        with orbax.CheckpointManager(self.folder.resolve(), options=options) as manager:
            yield manager, orbax.args
