"""What the server has done, in Prometheus's format. It counts labels, and keeps nothing of any text."""

from collections.abc import Callable, Mapping, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info

from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.data.targets import NONE


class Metrics:
    """`model` has the name and the version, and `waiting` gives the number of texts in the queue."""

    def __init__(self, model: Mapping[str, str], labels: Sequence[str], waiting: Callable[[], int]) -> None:
        self.registry = registry = CollectorRegistry()
        Info("cadcon_model", "The model that answers.", registry=registry).info(dict(model))
        Gauge("cadcon_waiting_texts", "Texts that wait for the model.", registry=registry).set_function(waiting)
        self._requests = Counter("cadcon_requests", "Requests to classify, by status.", ["status"], registry=registry)
        self._seconds = Histogram("cadcon_request_seconds", "Time taken by an answered request.", registry=registry)
        self._texts = Counter("cadcon_texts", "Texts classified, with those declined.", registry=registry)
        self._declined = Counter("cadcon_declined", "Texts that the model declined.", registry=registry)
        self._labels = Counter("cadcon_labels", "Texts that were given each label.", ["label"], registry=registry)
        # A rate needs a series to exist before its first count.
        for label in labels:
            self._labels.labels(label)

    def count_request(self, status: int, seconds: float) -> None:
        self._requests.labels(str(status)).inc()
        if status == 200:
            self._seconds.observe(seconds)

    def count_answers(self, predictions: Sequence[Prediction]) -> None:
        self._texts.inc(len(predictions))
        for prediction in predictions:
            answer = prediction.answer
            if answer is None:
                self._declined.inc()
                continue
            for label in [answer] if isinstance(answer, str) else answer or [NONE]:
                self._labels.labels(label).inc()
