"""Training a few configs side by side, on the workers that a sweep would use."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.storage.run_files import is_finished
from cadcon_plugin.sweeps.config import RayCluster
from cadcon_plugin.sweeps.jobs import RunJob
from cadcon_plugin.sweeps.local_workers import LocalWorkers
from cadcon_plugin.sweeps.ray_workers import RayWorkers
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.pipeline import plugin_modules


def train_side_by_side(
    configs: Mapping[str, dict[str, Any]], parent: Path, shared: Path, processes: int, ray: RayCluster | None
) -> None:
    """Each goes into `parent`, under its name. A worker must see the path `shared`, which shows that it has this disk.

    What fails is left to the caller, which trains it in turn and so gives the cause as any run does.
    """
    waiting = [
        RunJob(
            name=name,
            parent=parent.absolute(),
            shared_file=shared.absolute(),
            config=config | {"test_sets": {}},
            keep_model=True,
            suspects=[],
            packages=tuple(plugin_modules(Experiment.from_config(config))),
            working_dir=Path.cwd(),
        )
        for name, config in configs.items()
        if not is_finished(parent / name)
    ]
    if not waiting:
        return
    messages.say(f"\nTraining {', '.join(job.name for job in waiting)} side by side.")
    workers = RayWorkers(ray) if ray else LocalWorkers(min(processes, len(waiting)))
    with closing(workers):
        for _ in range(len(waiting)):
            while waiting and workers.has_room():
                workers.start(waiting.pop())
            outcome = workers.wait()
            for remark in outcome.remarks:
                messages.warn(remark)
            if outcome.error:
                messages.warn(f"{outcome.job.name} failed on a worker, and is tried again here: {outcome.error}")
