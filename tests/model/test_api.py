"""`kithgraph.fit`, `predict`, `save` and `load`, and the config."""

import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

import kithgraph
from kithgraph import KithError
from kithgraph_core.config import TargetConfig, load_config
from kithgraph_gcn.pipeline import predict
from tests.model.graphs import fitted, prepared, quick, teams


def test_a_saved_model_predicts_the_same_in_a_new_process(company, salary_model, tmp_path):
    people, ties, _ = company
    people.to_parquet("people"), ties.to_parquet("ties")
    salary_model.save("model.safetensors")
    script = (
        "import sys, kithgraph, pandas as pd, torch; torch.set_num_threads(1)\n"
        "kithgraph.load('model.safetensors').predict(*map(pd.read_parquet, ['people', 'ties'])).to_parquet('out')\n"
        "assert not {'prefect', 'neo4j'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    pd.testing.assert_frame_equal(pd.read_parquet("out"), salary_model.predict(people, ties))
    assert (tmp_path / "model.safetensors").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("target", ["salary", "team"])
@pytest.mark.slow
def test_predict_repeats_what_training_wrote(target):
    result = fitted(prepared(teams(150)[:2], target, model={"epochs": 20}))
    again = predict(result.model, result.dataset.graph)
    pd.testing.assert_frame_equal(again.frames["Person"], result.predictions.frames["Person"], check_exact=True)


@pytest.mark.slow
def test_each_key_gets_its_own_prediction_in_the_callers_order():
    people = pd.DataFrame({"staff": [900, 7, 41, *range(100, 160)], "rank": [9, 1, 5, *[1, 5, 9] * 20]})
    people["pay"] = (people["rank"] ** 2 * 1000 + people.staff).where(people.index > 2).astype("Int64")
    predicted = quick(people, None, "pay", key="staff", epochs=80).predict(people.set_axis(people.index + 5))
    assert list(predicted) == [
        "staff",
        *(f"pay_predicted{end}" for end in ("", "_low", "_high", "_mean", "_unfamiliar")),
    ]
    assert predicted.staff[:3].to_dict() == {5: 900, 6: 7, 7: 41}
    assert predicted.pay_predicted[:3].tolist() == pytest.approx([81_000, 1000, 25_000], abs=9000)
    assert predicted.pay_predicted.dtype == "int64"


def test_a_damaged_or_newer_file_is_refused(salary_model, tmp_path):
    (tmp_path / "junk").write_bytes(b"not a model")
    with pytest.raises(KithError, match="not a Kithgraph model"):
        kithgraph.load("junk")
    (tmp_path / "newer").write_bytes(replace(salary_model._model, format=99).to_bytes())
    with pytest.raises(KithError, match="format 99"):
        kithgraph.load("newer")


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        (lambda people: people, {"target": "salry"}, "Did you mean 'salary'"),
        (lambda people: people, {"layer": 3}, "Did you mean 'layers'"),
        (lambda people: people, {"split": "team"}, "train, validation or test"),
        (lambda people: people.assign(id=people.id // 2), {}, "must be unique"),
        (lambda people: people.assign(id=people.id.where(people.id > 0)), {}, "1 of 60 lack it"),
        (lambda people: people.assign(id=people.id.astype(str)), {}, "No tie joins two people"),
    ],
)
def test_mistakes_are_named(change, settings, cause):
    people, ties, _ = teams(60)
    with pytest.raises(KithError, match=cause):
        quick(change(people), ties, **settings)


def test_a_missing_feature_column_is_named(company, salary_model):
    with pytest.raises(KithError, match=r"reads 'skill'.*Did you mean 'skills'"):
        salary_model.predict(company[0].rename(columns={"skill": "skills"}), company[1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[graph]\nlable = 'P'", "graph: there is no setting 'lable'. Did you mean 'label'"),
        ("[target.salary]", "Did you mean 'targets'"),
        ("[targets.salary.model]\nlayers = 0", "targets.salary.model.layers: .*not 0"),
        ("[graph]\nlabel = Person", "not valid TOML.*line 2"),
    ],
)
def test_a_mistake_in_the_config_is_named(text, cause, tmp_path):
    (tmp_path / "kithgraph.toml").write_text(text)
    with pytest.raises(KithError, match=cause):
        load_config()


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "kithgraph.toml").write_bytes('\ufeff[graph]\r\nlabel = "Employé"\r\n'.encode())
    assert load_config().graph.label == ("Employé",)


def test_a_few_flipped_bytes_anywhere_are_noticed(team_model, tmp_path):
    team_model.save("model")
    whole = (tmp_path / "model").read_bytes()
    for place in (len(whole) - 50, len(whole) // 2, whole.index(b"temperature") + 2, whole.index(b'format\\": 3') + 10):
        (tmp_path / "model").write_bytes(whole[:place] + bytes([whole[place] ^ 3]) + whole[place + 1 :])
        with pytest.raises(KithError, match="damaged"):
            kithgraph.load("model")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda people, ties: (people[:320], ties), r"KNOWS ties \(79% left\)"),
        (lambda people, ties: (people[people.team.isna()], ties), "known values of 'team'"),
        (lambda people, ties: (people[:100], ties[(ties.source < 100) & (ties.target < 100)]), "KNOWS ties"),
        (lambda people, ties: (people, None), r"KNOWS ties \(none left\)"),
        (lambda people, ties: (people.drop(columns="team"), ties), r"known values of 'team' \(none left\)"),
        (lambda people, ties: (people, ties.assign(type="knows")), "no type 'knows'. Did you mean 'KNOWS'"),
    ],
)
def test_input_that_lacks_what_the_model_relies_on_is_refused(company, team_model, change, cause):
    with pytest.raises(KithError, match=cause) as caught:
        team_model.predict(*change(*company[:2]))
    assert "Pass everyone" in str(caught.value)


@pytest.mark.slow
def test_a_blank_column_is_refused_only_if_the_model_relies_on_it(company):
    people, ties, _ = company
    people = people.assign(noise=people.id * 7 % 11)
    model = quick(people, ties, exclude=["team"], blend=True)
    assert len(model.predict(people.assign(noise=None), ties)) == len(people)
    with pytest.raises(KithError, match=r"'skill' \(25% left\)"):
        model.predict(people.assign(skill=people.skill.where(people.id < 100)), ties)


def test_another_whole_company_and_many_newcomers_are_scored(company, team_model):
    people, ties, _ = company
    assert len(team_model.predict(*teams(100, seed=1)[:2])) == 100
    assert len(team_model.predict(pd.concat([people, pd.DataFrame({"id": range(400, 1200)})]), ties)) == 1200


def test_including_something_keeps_what_the_config_includes_and_lifts_its_exclusion():
    config = TargetConfig(include=["a"], exclude=["b", "c"]).with_settings({"include": ["b"], "exclude": ["d"]})
    assert (config.include, config.exclude) == (("a", "b"), ("c", "d"))
