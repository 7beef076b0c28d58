"""The `transformers` back end."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from cadcon_plugin.config.types import Count, NonNegative
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.llm.base import LanguageModel, Reply, Request
from cadcon_plugin.llm.decoding import decode
from cadcon_plugin.storage.model_files import model_files


@LanguageModel.register("transformers")
class LocalModel(LanguageModel):
    """An instruction model from the Hugging Face Hub or a folder, run in this process. No text leaves the machine.

    It needs a chat template. Without `max_tokens`, a reply may be twice as long as its prompt, and 32 tokens more.
    Without `dtype`, a CPU computes in float32 and a GPU in the type of the weights.

    Replies in bfloat16 may differ a little, also with the batch, and are cached apart.
    """

    def __init__(
        self,
        model: str,
        revision: str | None = None,
        temperature: NonNegative = 0.0,
        max_tokens: Count | None = None,
        batch_size: Count = 16,
        device: Device = "auto",
        dtype: Literal["float32", "bfloat16", "float16"] | None = None,
    ) -> None:
        self.model = model
        self.revision = revision
        self.temperature = temperature
        self.max_tokens = max_tokens
        self.batch_size = batch_size
        self.device = device
        self.dtype = dtype
        self._network: Any = None
        self._tokenizer: Any = None

    def identity(self) -> Mapping[str, Any]:
        facts: dict[str, Any] = {"type": "transformers", "model": self.model, "revision": self.revision}
        if self.dtype:
            facts["dtype"] = self.dtype
        if files := model_files(self.model):
            facts["model"] = files
        return facts

    def destination(self) -> str:
        return f"{self.model}, on this machine"

    def prepare(self) -> None:
        from cadcon_plugin.encoder.pretrained import load_network, load_tokenizer
        from cadcon_plugin.hardware.devices import pick_device

        device = pick_device(self.device)
        self._tokenizer = load_tokenizer(self.model, revision=self.revision)
        if not self._tokenizer.chat_template:
            raise CadconError(
                f'"{self.model}" has no chat template, so it is no instruction model. '
                "Use one such as HuggingFaceTB/SmolLM2-1.7B-Instruct."
            )
        dtype = self.dtype or ("float32" if device == "cpu" else "auto")
        network = load_network("AutoModelForCausalLM", self.model, revision=self.revision, dtype=dtype)
        self._network = network.to(device).eval()

    def release(self) -> None:
        self._network = self._tokenizer = None

    def answer_batch(self, requests: Sequence[Request]) -> list[Reply]:
        return decode(self._network, self._tokenizer, requests)
