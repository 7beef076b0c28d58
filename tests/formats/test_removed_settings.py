import json
from pathlib import Path

import cadcon_plugin


def test_a_run_that_stored_removed_settings_predicts_and_recovers(cadcon, config, tiny):
    config["model"] = {"type": "linear_probe", "backbone": tiny("bert")}
    expected = cadcon_plugin.train(config, "run", "trainer.epochs=0").predict("the film was good")
    stored = json.loads(Path("run/config.json").read_text())
    stored["model"] |= {"answer_weight": 3, "domain_scale": 1, "answers_per_label": 5, "guides": []}
    del stored["trainer"]["fast"]
    Path("run/config.json").write_text(json.dumps(stored))
    assert cadcon_plugin.load("run").predict("the film was good") == expected
    assert cadcon("calibrate", "run").status == 0
    recovered = cadcon("train", "run/config.json", "-s", "run", "--recover")
    assert (recovered.status, "has already finished" in recovered.err) == (0, True)
