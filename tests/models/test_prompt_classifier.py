import pytest
import torch

import cadcon_plugin
from tests.prompts.support import EXAMPLES, prompt_config, prompt_model


@pytest.mark.parametrize(
    "family", ["bert", "roberta", "distilbert", "electra", "xlm-roberta", "camembert", "modernbert", "albert"]
)
def test_logits_and_vectors_are_the_stock_ones_at_the_mask(tiny, family):
    model = prompt_model(tiny(family))
    torch.nn.init.normal_(model.network.get_output_embeddings().bias)
    tokenizer = model.encoder.tokenizer
    words = [tokenizer.encode(word, add_special_tokens=False)[0] for word in (" bad", " good")]
    tokens, output = model.encode(EXAMPLES), model(EXAMPLES)
    for row, text in enumerate(tokens):
        stock = model.network(torch.tensor([text.ids]), output_hidden_states=True)
        mask = text.ids.index(tokenizer.mask_token_id)
        torch.testing.assert_close(output.logits[row], stock.logits[0, mask, words])
        torch.testing.assert_close(output.vectors[row], stock.hidden_states[-1][0, mask])
    word_vectors = model.network.get_input_embeddings()(torch.tensor(tokens[0].ids + tokens[1].ids))
    torch.testing.assert_close(model.classify(tokens, word_vectors).logits, output.logits)


def test_a_prompt_learns_and_the_head_stays_tied(config, tiny):
    config["model"] = prompt_config(tiny("bert"))
    config["trainer"] |= {"epochs": 12, "learning_rate": 1e-2, "checkpoint_epochs": 100}
    config["validation_data_path"] = config["train_data_path"]
    run = cadcon_plugin.train(config, "run")
    assert run.metrics["validation"]["pair_accuracy"] == 1
    assert run.evaluate("test.csv")["loss"] == pytest.approx(run.metrics["test"]["test"]["loss"])
    network = run.model.unwrapped().network
    assert network.get_output_embeddings().weight is network.get_input_embeddings().weight
