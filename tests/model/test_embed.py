"""`embed`, with the real sentence model."""

import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import r2_score

import kithgraph
from benchmarks.titles import titled
from kithgraph_core.config import TargetConfig, load_config
from kithgraph_core.errors import ConfigError
from kithgraph_gcn.features import embedding
from tests.model.graphs import quick

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _nothing_embedded_yet():
    embedding._one_for.cache_clear()


def test_titles_that_training_never_saw_are_placed_and_each_is_embedded_once(monkeypatch):
    from sentence_transformers import SentenceTransformer

    seen, encode = [], SentenceTransformer.encode
    monkeypatch.setattr(SentenceTransformer, "encode", lambda *a, **k: seen.extend(a[1]) or encode(*a, **k))
    people, pay = titled(600)

    def score(**settings):
        predicted = quick(people, target="pay", epochs=100, **settings).predict(people).pay_predicted
        return r2_score(np.log(pay), np.log(predicted[pay.index]))

    assert score() < 0.2
    assert not seen
    assert score(embed=["title"]) > 0.5
    assert len(seen) == len({*seen}) == people.title.nunique() + 1


def test_a_folder_serves_and_another_model_in_its_place_is_refused():
    from sentence_transformers import SentenceTransformer

    sentences, (people, _) = SentenceTransformer(TargetConfig().embed_model, device="cpu"), titled(100)
    sentences.save("sentences")
    Path("kithgraph.toml").write_text('[targets.pay]\nembed = "title"\nembed_model = "sentences"')
    folder = load_config().targets["pay"].embed_model
    assert folder == str(Path("sentences").absolute())
    model = quick(people, target="pay", embed=["title"], embed_model=folder)
    model.save("model")
    embedding._one_for.cache_clear()
    np.testing.assert_allclose(*(each.predict(people).pay_predicted for each in (model, kithgraph.load("model"))), 1e-4)

    next(sentences.parameters()).data.neg_()
    sentences.save("sentences")
    embedding._one_for.cache_clear()
    with pytest.raises(ConfigError, match="not the one that training used"):
        model.predict(people)


def test_what_cannot_be_embedded_says_why(monkeypatch, tmp_path):
    people, _ = titled(100)
    with pytest.raises(ConfigError, match="takes text, but 'years' holds numbers"):
        quick(people, target="pay", embed=["years"])
    with pytest.raises(ConfigError, match="could not be loaded"):
        quick(people, target="pay", embed=["title"], embed_model=str(tmp_path / "nothing"))
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ConfigError, match="`embed` extra"):
        quick(people, target="pay", embed=["title"])
