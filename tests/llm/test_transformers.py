import os
import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.llm.base import LanguageModel
from cadcon_plugin.storage.files import digest
from tests.support import tiny_tokenizer

PROMPTS = ["the film was good", "bad", "we found the story awful and left for the evening", "a great cast"]


# Rotary positions, learned positions, and a cache with a sliding window.
@pytest.fixture(scope="module", params=["llama", "gpt2", "mistral"])
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    tokenizer = tiny_tokenizer(byte_level=True)
    tokenizer.chat_template = "<s>{{ messages[0].content }}{% if add_generation_prompt %} :{% endif %}"
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    sizes |= {"num_key_value_heads": 2, "sliding_window": 6} if request.param == "mistral" else {}
    # So many end tokens that a random model sometimes stops by itself.
    ends = list(range(2, len(tokenizer), 12))
    config = AutoConfig.for_model(
        request.param,
        vocab_size=len(tokenizer),
        max_position_embeddings=64,
        initializer_range=0.3,
        eos_token_id=ends,
        **sizes,
    )
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def local(folder, **settings):
    return LanguageModel.from_config({"type": "transformers", "model": folder, "device": "cpu"} | settings)


def test_a_batch_gives_what_transformers_gives_for_each_prompt_alone(folder):
    network, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    replies = local(folder, max_tokens=16).complete(PROMPTS)
    for prompt, reply in zip(PROMPTS, replies, strict=True):
        ids = tokenizer(f"<s>{prompt} :", add_special_tokens=False, return_tensors="pt")
        new = network.generate(**ids, max_new_tokens=16, do_sample=False)[0, ids.input_ids.shape[1] :].tolist()
        stopped = new[-1] in network.config.eos_token_id
        assert reply.text == tokenizer.decode(new[: len(new) - stopped], skip_special_tokens=True)
        assert reply.finish_reason == ("stop" if stopped else "length")
        assert (reply.prompt_tokens, reply.completion_tokens) == (ids.input_ids.shape[1], len(new))
    assert len({reply.completion_tokens for reply in replies}) > 1


def test_sampling_depends_on_neither_the_batch_nor_the_global_generator(folder, monkeypatch, tmp_path):
    state = torch.get_rng_state()
    together = local(folder, temperature=1).complete(PROMPTS)
    assert torch.equal(state, torch.get_rng_state())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert local(folder, temperature=1, batch_size=1).complete(PROMPTS) == together
    assert local(folder, temperature=1).complete(PROMPTS, attempt=1) != together


def test_a_second_run_does_not_load_the_model(folder, monkeypatch):
    first = local(folder).complete(PROMPTS)
    again = local(folder, batch_size=2)
    monkeypatch.setattr(again, "prepare", pytest.fail)
    assert again.complete(PROMPTS) == first


def test_dtype_is_used_and_has_its_own_replies(folder):
    plain, halved = local(folder, max_tokens=2), local(folder, max_tokens=2, dtype="bfloat16")
    plain.complete(PROMPTS)
    assert "dtype" not in plain.identity(), "replies that were cached before the setting existed stay in reach"
    assert halved.cached(PROMPTS) == [None] * len(PROMPTS)
    assert all(reply.completion_tokens for reply in halved.complete(PROMPTS))
    halved.prepare()
    assert halved._network.dtype == torch.bfloat16


def test_a_prompt_longer_than_the_window_is_reported(folder):
    long, short = local(folder).complete(["good " * 100, "good"])
    assert long.finish_reason == "too_long"
    assert short.completion_tokens > 0


def test_a_model_with_no_chat_template_is_refused(tiny):
    with pytest.raises(CadconError, match="no chat template"):
        local(tiny("bert")).complete(["good"])


def test_other_weights_under_the_same_dates_give_new_replies(folder):
    weights = Path(shutil.copytree(folder, "mine"), "model.safetensors")
    first = local("mine", max_tokens=4).complete(PROMPTS)
    weights.touch()
    assert local("mine", max_tokens=4).cached(PROMPTS) == first
    before = weights.stat()
    torch.manual_seed(1)
    AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder)).save_pretrained(
        shutil.copytree(folder, "other")
    )
    shutil.copyfile("other/model.safetensors", weights)
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert local("mine", max_tokens=4).complete(PROMPTS) == local("other", max_tokens=4).complete(PROMPTS) != first


def test_a_hub_model_s_replies_keep_their_keys():
    identity = {"type": "transformers", "model": "org/name", "revision": None}
    assert local("org/name")._requests(["good"], 0)[0] == [digest(digest(identity, 0.0, None, 0), "good")]
