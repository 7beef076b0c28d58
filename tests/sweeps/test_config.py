import json
from pathlib import Path

import pytest

from cadcon_plugin.config.loading import load_config, shipped_configs
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.sweeps.config import SweepPlan

BASE = {"train_data_path": "train.csv", "model": {"type": "classifier", "backbone": "small"}}
SHIPPED = [name for name in shipped_configs() if name.startswith("sweeps/")]


def plan_of(*methods, overrides=None, **settings):
    return SweepPlan.load({"base": BASE, "methods": list(methods)} | settings, overrides)


@pytest.mark.parametrize("name", SHIPPED)
def test_every_run_of_a_shipped_sweep_builds(name, monkeypatch):
    monkeypatch.setenv("CADCON_LLM", "a-model")
    plan = SweepPlan.load(name)
    settings = [setting for own in plan.settings.values() for setting in own]
    for seed in plan.sweep.seeds:
        assert {setting.experiment(seed).seed for setting in settings} == {seed}
    assert len({json.dumps(setting.experiment(1).to_config()) for setting in settings}) == len(settings)


def test_the_sweeps_of_the_paper_hold_all_its_configs_and_tune_the_contrastive_ones():
    methods = [each for name in SHIPPED if "/paper/" in name for each in load_config(name)["methods"]]
    assert sorted(each["config"] for each in methods) == sorted(n for n in shipped_configs() if n.startswith("paper/"))
    assert all(("grid" in each) == ("cadcon" in each["name"] or each["name"] in ("supcon", "c2l")) for each in methods)


def test_with_no_llm_a_table_of_the_paper_leaves_out_the_rows_that_need_one(monkeypatch, capsys):
    monkeypatch.delenv("CADCON_LLM", raising=False)
    sweeps = [load_config(name) for name in SHIPPED if "/paper/" in name]
    for method in (method for sweep in sweeps for method in sweep["methods"]):
        assert ("left_out" in method) == ("CADCON_LLM" in shipped_configs()[method["config"]].read_text())
        assert bool(method["published"]) == ("figure2" not in method["config"])

    plan = SweepPlan.load("sweeps/paper/table1")
    assert list(plan.settings) == ["plain", "supcon", "c2l", "eda", "ssmba", "human_cad", "cadcon"]
    assert "Left out auggpt, core_cad: an LLM is needed" in capsys.readouterr().err
    # The paper prints this mean in its Table 5.
    assert plan.sweep.published["cadcon"]["out-of-domain mean"] == pytest.approx(0.9247, abs=5e-5)


@pytest.mark.parametrize(
    ("table", "overall"),
    [
        ("table1", [90.38, 88.18, 90.69, 91.51, 90.79, 90.17, 92.20, 90.88, 93.44]),
        ("table3", [88.13, 88.80, 88.53, 89.35, 88.07, 90.07, 90.67, 91.23]),
    ],
)
def test_the_published_figures_add_up_to_the_paper_s_overall_column(table, overall):
    rows = [method["published"] for method in load_config(f"sweeps/paper/{table}")["methods"]]
    means = [100 * (sum(row.values()) - row["out-of-domain mean"]) / 7 for row in rows]
    assert means == pytest.approx(overall, abs=0.1)


def test_a_grid_is_every_combination_and_only_one_gets_the_other_seeds():
    grid = {"model.weight": [0.1, 0.9], "trainer.epochs": [1, 2]}
    plan = plan_of({"name": "plain"}, {"name": "mine", "wrap": {"type": "triplet"}, "grid": grid})
    assert [setting.folder for setting in plan.settings["mine"]] == [
        f"mine/weight={weight},epochs={epochs}" for weight in (0.1, 0.9) for epochs in (1, 2)
    ]
    assert plan.settings["mine"][3].config["model"] == {"type": "triplet", "weight": 0.9, "model": BASE["model"]}
    assert plan.settings["plain"][0].folder == "plain"
    assert plan.run_count == 3 + 4 + 2


def test_grid_values_never_share_a_folder_or_leave_the_method():
    points = [{"model.backbone": name} for name in ("a/b", "a_b", "A_B", "../..", "x" * 300)]
    folders = [setting.folder for setting in plan_of({"name": "m", "grid": [{}, *points]}).settings["m"]]
    assert len({folder.casefold() for folder in folders}) == 6
    assert all(len(Path(folder).parts) == 2 and len(folder) < 80 for folder in folders)


def test_credentials_in_a_grid_reach_the_run_and_not_its_name():
    def rewriter(address):
        return {"augmenters": [{"type": "auggpt", "llm": {"type": "openai", "model": "m", "base_url": address}}]}

    points = [rewriter("http://me:hunter2@localhost:1/v1"), rewriter("http://localhost:1/v1?key=hunter2")]
    settings = plan_of({"name": "m", "grid": points}).settings["m"]
    assert [setting.values for setting in settings] == [rewriter("http://localhost:1/v1")] * 2
    assert len({setting.folder for setting in settings}) == 2
    assert [setting.config["augmenters"] for setting in settings] == [point["augmenters"] for point in points]

    point = {"augmenters.0.llm.base_url": "http://me:hunter2@localhost:1/v1"}
    (setting,) = plan_of({"name": "m", "overrides": rewriter(None), "grid": [point]}).settings["m"]
    assert "hunter2" not in setting.folder + json.dumps(setting.values)


def test_overrides_reach_the_sweep_the_base_and_whole_configs():
    plan = plan_of(
        {"name": "wrapped", "wrap": {"type": "triplet"}, "overrides": {"trainer.epochs": 9}},
        {"name": "whole", "config": BASE | {"shots": 8}},
        overrides=["model.backbone=big", "{workers: 4, trainer: {epochs: 1}}", "seeds=[7]"],
    )
    wrapped, whole = (settings[0].config for settings in plan.settings.values())
    assert (wrapped["model"]["model"]["backbone"], wrapped["trainer"]) == ("big", {"epochs": 9})
    assert (whole["model"]["backbone"], whole["trainer"], whole["shots"]) == ("big", {"epochs": 1}, 8)
    assert (plan.sweep.workers, plan.sweep.seeds) == (4, [7])


def test_a_base_file_is_found_beside_the_sweep():
    Path("deep").mkdir()
    Path("deep/base.json").write_text(json.dumps(BASE))
    Path("deep/sweep.jsonnet").write_text("{base: 'base.json', methods: [{name: 'a'}]}")
    assert SweepPlan.load("deep/sweep.jsonnet").settings["a"][0].config == BASE


def test_the_mistakes_of_all_methods_come_at_once():
    with pytest.raises(CadconError) as caught:
        plan_of(
            {"name": "a", "overrides": {"trainer.epocs": 1}},
            {"name": "b", "wrap": {"type": "triplet"}, "grid": {"model.weight": [0.5, 9]}},
        )
    first, second = str(caught.value).splitlines()
    assert first.startswith('sweep, method "a": trainer.epocs')
    assert second.startswith('sweep, method "b": model.weight is 9')


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": [{"name": "a"}, {"name": "A"}]}, "listed twice"),
        ({"seeds": [1, 1]}, "listed twice"),
        ({"methods": [{"name": "../a"}]}, "methods.0.name"),
        ({"methods": [{"name": "a", "grid": {"seed": [1]}}]}, "cannot set the seed"),
        ({"methods": [{"name": "a", "grid": {"shots": []}}]}, "methods.0.grid"),
        ({"methods": [{"name": "a", "grid": {"shots": [1, 1]}}]}, "same setting twice"),
        ({"methods": [{"name": "a", "grid": {"trainer.validation_metric": ["loss", "accuracy"]}}]}, "is judged"),
        ({"baseline": "plane"}, 'Did you mean "plain"'),
        ({"methods": [{"name": "a", "left_out": "no key."}]}, "every method is left out: no key."),
        ({"methods": [{"name": "a", "published": {"test": 93.4}}]}, "methods.0.published.test is 93.4"),
        ({"base": None}, "has no config"),
        ({"worker": 2}, 'Did you mean "workers"'),
    ],
)
def test_a_bad_sweep_is_refused(settings, message):
    with pytest.raises(CadconError, match=message):
        plan_of({"name": "plain"}, **settings)


def test_the_config_of_one_run_is_told_from_a_sweep():
    with pytest.raises(CadconError, match="one run, not a sweep"):
        SweepPlan.load("quickstart")
