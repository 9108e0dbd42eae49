import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.methods.fibers import classify
from napari_particlesize.methods.fibers.classify import lasso, model, networks, svm, transforms
from napari_particlesize.methods.fibers.composition import composition, fiber_statistics

FEATURES = ["contour_length_um", "light_attenuation"]


def objects(counts=(150, 40, 8), seed=0):
    """Fines and stumps are equally short, and differ only in how dark they are."""
    rng, labels = np.random.default_rng(seed), np.repeat(["fines", "fiber", "stump"], counts)
    length = np.where(labels == "fiber", 900, 90) * rng.lognormal(0, 0.25, len(labels))
    attenuation = np.where(labels == "fines", 0.15, 0.5) * rng.lognormal(0, 0.15, len(labels))
    return pd.DataFrame(dict(zip(FEATURES, (length, attenuation), strict=True))), labels


@pytest.mark.parametrize(
    ("kind", "transform"), [("lasso", "binary"), ("svm", "none"), ("ffnn", "yeo-johnson"), ("rnn", "none")]
)
def test_each_kind_finds_a_rare_class_and_survives_saving(kind, transform, tmp_path):
    trained = classify.train_classifier(*objects(), kind=kind, transform=transform, features=FEATURES)
    classify.save_classifier(trained, tmp_path / "model.safetensors")
    table, labels = objects((100, 100, 100), seed=1)
    table.loc[0, "light_attenuation"] = np.nan
    loaded = classify.load_classifier(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(loaded.probabilities(table), trained.probabilities(table))
    names, _ = loaded.predict(table)
    assert names[0] == ""
    assert (names == labels)[labels == "stump"].mean() > 0.9
    assert (names == labels).mean() > 0.95


@pytest.mark.parametrize("count", [2, 4])
def test_the_stored_svm_answers_like_scikit_learn(count):
    rng = np.random.default_rng(0)
    classes = np.arange(120) % count
    values = rng.normal(size=(120, 2)) + 3 * np.c_[classes % 2, classes // 2]
    fitted = svm.fit(values, classes)
    theirs = svm._machine(values, classes, *fitted["grid"][:2]).predict(values)
    assert (svm.predict(fitted, values).argmax(axis=1) == theirs).mean() > 0.98


def test_lasso_is_scikit_learns_and_drops_a_useless_feature():
    rng, classes = np.random.default_rng(0), np.arange(150) % 3
    values = rng.normal(size=(150, 3)) + 1.5 * np.c_[classes == 1, classes == 2, np.zeros(150)]
    ours = lasso.fit(values, classes, penalty=0.05)
    theirs = LogisticRegression(C=1 / (0.05 * 150), l1_ratio=1, solver="saga", tol=1e-6, max_iter=5000)
    assert lasso.predict(ours, values) == pytest.approx(
        theirs.fit(values, classes).predict_proba(values), abs=0.01
    )
    assert not ours["slopes"][2].any()


def test_the_recurrent_network_is_one_step_of_torchs_gru(monkeypatch):
    import torch

    monkeypatch.setitem(networks.LAYERS, "rnn", (("gru", 4),))
    cell, values = torch.nn.GRUCell(3, 4, bias=False), torch.randn(5, 3)
    _, update, candidate = cell.weight_ih.detach().chunk(3)
    weights = {
        "weights0": torch.cat([candidate, -update]).T,
        "biases0": 0,
        "weights1": torch.eye(4),
        "biases1": 0,
    }
    assert torch.allclose(
        networks._scores("rnn", weights, values, torch.sigmoid, torch.tanh), cell(values), atol=1e-6
    )


def test_binary_transforms_cut_at_the_fines_length_and_between_light_and_dark():
    table, labels = objects()
    cut = transforms.fit_transform(table.to_numpy(), FEATURES, "binary", fines_um=200)["cut"]
    assert cut[0] == 200
    assert ((table["light_attenuation"] > cut[1]) == (labels != "fines")).all()


def test_comparison_fits_on_training_folds_only_and_shows_the_gain(monkeypatch):
    sizes = []
    monkeypatch.setattr(
        model,
        "fit_transform",
        lambda v, *a, **k: sizes.append(len(v)) or transforms.fit_transform(v, *a, **k),
    )
    comparison = classify.compare_classifiers(
        *objects((30, 15, 15)), features=FEATURES, kinds=["lasso"], folds=3
    )
    assert set(sizes[:-1]) == {40}
    table = comparison.table()
    assert table["classifier"].tolist() == ["Lasso"] * 3 + ["Majority class"]
    assert table.iloc[-1][["accuracy", "balanced_accuracy"]].tolist() == pytest.approx([1 / 2, 1 / 3])
    assert (table["attenuation_gain"][:3] > 0.15).all()
    assert comparison.coefficients.loc["light_attenuation", "fines"] < 0
    assert comparison.sheets()["Confusion"].shape == (12, 6)


def test_rates_by_class():
    score = classify.Score("lasso", "none", np.array([[8, 2], [1, 4]]))
    assert [*score.sensitivity, *score.specificity, score.accuracy] == pytest.approx([0.8] * 5)
    assert classify.Score("lasso", "none", np.array([[9, 0], [1, 0]])).balanced_accuracy == 0.5


def test_the_first_sample_holds_rare_kinds_and_later_ones_are_doubtful():
    table, labels = objects((1000, 100, 15))
    first = classify.next_to_label(table, [""] * len(table), 24, features=FEATURES)
    assert len(set(first)) == 24
    assert set(labels[first]) == set(labels)
    given = np.where(np.isin(np.arange(len(table)), first), labels, "")
    later = classify.next_to_label(table, given, features=FEATURES)
    sureness = classify.train_classifier(table, given, features=FEATURES).predict(table)[1]
    assert not set(later) & set(first)
    assert np.median(sureness[later]) < np.quantile(sureness, 0.1)


def test_mistakes_are_named(tmp_path):
    table, labels = objects()
    with pytest.raises(ParticleSizeError, match="two classes"):
        classify.train_classifier(table, ["fines"] * len(table), features=FEATURES)
    with pytest.raises(ParticleSizeError, match="no light_attenuation"):
        classify.train_classifier(table, labels, features=FEATURES).predict(table[FEATURES[:1]])
    (tmp_path / "old.pkl").write_bytes(pickle.dumps([1, 2]))
    with pytest.raises(ParticleSizeError, match=r"old\.pkl is not a classifier"):
        classify.load_classifier(tmp_path / "old.pkl")


def test_composition_and_means():
    table = pd.DataFrame(
        {
            "status": ["ok", "ok", "ok", "border"],
            "particle_class": ["fines", "fiber", "", "fiber"],
            "length_um": [100.0, 1000, 300, 5000],
            "width_um": [10.0, 30, 20, 40],
            "area_nm2": [1.0, 30, 6, 200],
            "weight": [1, 2, 1, 9],
        }
    )
    shares = composition(table)
    assert shares.index.tolist() == ["fiber", "fines", "unlabelled"]
    assert shares.loc["fiber"].tolist() == pytest.approx([1, 0, 2 / 4, 2000 / 2400, 60 / 67])
    found = fiber_statistics(table)
    assert found["length_weighted_mean_length_um"] == pytest.approx((100**2 + 2 * 1000**2 + 300**2) / 2400)
    assert found["fines_share_by_length"] == pytest.approx(100 / 2400)
    assert found["mean_width_um"] == 25
