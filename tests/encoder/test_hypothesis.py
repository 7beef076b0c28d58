import pytest

import cadcon_plugin
from cadcon_plugin import CadconError
from tests.support import write_csv


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_second_text_never_replaces_the_hypothesis(config, tiny, cadcon, family):
    config["model"] |= {"backbone": tiny(family), "hypothesis": "good"}
    run = cadcon_plugin.train(config, "run", "trainer.epochs=0")
    assert run.predict([("the film", "")])[0].probabilities == run.predict(["the film"])[0].probabilities
    with pytest.raises(CadconError, match='"the film" comes with a second text'):
        run.predict(["the cast", ("the film", "was awful")])
    write_csv("pairs.csv", [["text", "text_pair", "label"], ["the film", "was awful", "negative"]])
    for command in ("predict", "evaluate"):
        result = cadcon(command, "run", "pairs.csv")
        assert (result.status, "its own hypothesis" in result.err) == (2, True)
