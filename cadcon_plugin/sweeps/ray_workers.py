"""Doing a sweep's jobs on a Ray cluster."""

from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, import_extra
from cadcon_plugin.sweeps.config import RayCluster
from cadcon_plugin.sweeps.jobs import RunJob, RunOutcome, perform_logged


class RayWorkers:
    """Each job is a task, which Ray starts when there is room and ends if the sweep dies. No cluster is started."""

    def __init__(self, cluster: RayCluster) -> None:
        self.ray = ray = import_extra("ray", "ray")
        self.connected_here = not ray.is_initialized()
        if self.connected_here:
            try:
                ray.init(address=cluster.address, log_to_driver=False, logging_level="ERROR")
            except (ConnectionError, ValueError) as error:
                raise CadconError(
                    f'No Ray cluster answers at "{cluster.address}" ({error}). Start one with `ray start --head`, '
                    "or correct the sweep's `ray`."
                ) from error
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = float(any(node.get("GPU") for node in nodes)) if cluster.gpus is None else cluster.gpus
        each = f"{cluster.cpus:g} CPU and {gpus:g} GPU"
        messages.say(f"Running on a Ray cluster of {counted(len(nodes), 'machine')}, with {each} for each run.")
        if not any(node.get("CPU", 0) >= cluster.cpus and node.get("GPU", 0) >= gpus for node in nodes):
            messages.warn(f"No machine has {each}, so the runs wait until one joins. Or lower ray.cpus or ray.gpus.")
        # A process keeps its CUDA context, on the first GPU that it was given, so it is not used for another run.
        calls = 1 if gpus else 0
        self.task = ray.remote(num_cpus=cluster.cpus, num_gpus=gpus, max_calls=calls, max_retries=2)(perform_logged)
        self.jobs: dict[Any, RunJob] = {}

    def has_room(self) -> bool:
        return True

    def start(self, job: RunJob) -> None:
        self.jobs[self.task.remote(job)] = job

    def wait(self) -> RunOutcome:
        (reference,), _ = self.ray.wait(list(self.jobs))
        job = self.jobs.pop(reference)
        try:
            outcome: RunOutcome = self.ray.get(reference)
        except self.ray.exceptions.RayError as error:
            return RunOutcome(job, f"Ray could not finish it: {error}")
        return outcome

    def close(self) -> None:
        for reference in self.jobs:
            self.ray.cancel(reference, force=True)
        if self.connected_here:
            self.ray.shutdown()
