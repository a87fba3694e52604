from dataclasses import replace

import numpy as np
import pytest
from rich.progress import Progress
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.reproduce import experiments, page, plots, synthetic
from benchmarks.reproduce.census import Census
from fairness.data.outcomes import Labels
from fairness.learners.training import Trainer
from fairness.methods.options import resolve_options
from fairness.model.task import Task, prepare
from tests.support.paper import ACTUAL_INDEPENDENCE, REQUESTS

# Five-fold accuracy and CVS from an independent prototype: on Adult, then on Dutch.
PROTOTYPE = {
    "NB": ((0.826, 0.271), (0.789, 0.160)),
    "LR": ((0.850, 0.182), (0.820, 0.171)),
    "SVM": ((0.850, 0.177), (0.818, 0.158)),
    "ROCNB-MI": ((0.821, 0.106), (0.814, 0.300)),
    "PR-MI": ((0.833, 0.033), (0.812, 0.119)),
    "CV2NB": ((0.814, -0.001), (0.761, -0.003)),
    "ROCNB-AI": ((0.822, 0.001), (0.767, 0.001)),
    "ROCLR-AI": ((0.828, 0.003), (0.777, -0.001)),
    "ROCSVM-AI": ((0.827, -0.001), (0.778, 0.001)),
    "ROCNB-FF": ((0.814, 0.000), (0.762, 0.001)),
    "ROCLR-FF": ((0.821, -0.001), (0.775, 0.000)),
    "ROCSVM-FF": ((0.820, -0.001), (0.775, 0.000)),
    "PR-AI": ((0.820, 0.009), (0.764, -0.001)),
}


@pytest.mark.slow
@pytest.mark.parametrize(("column", "data"), list(enumerate(["Adult", "Dutch"])))
def test_each_method_matches_the_prototype(reference_data, column, data):
    census = Census.read(reference_data, data)
    features = tuple(census.X.drop("sex").columns)
    task = Task("y", Labels([True]), ("sex",), features, {"sex": census.reference})
    candidates = [resolve_options(REQUESTS[name]) for name in PROTOTYPE]
    sample = prepare(census.X.with_columns(y=census.y), task, candidates[0]).sample.shuffled(0)
    decisions = np.empty((len(candidates), len(sample)), dtype=bool)
    for train, test in sample.folds():
        trainer, unseen = Trainer(sample.take(train)), sample.take(test)
        decisions[:, test] = [own.fit(trainer).decide(unseen) for own in candidates]

    men = sample.groups == sample.reference
    for name, decided in zip(PROTOTYPE, decisions, strict=True):
        accuracy, gap = PROTOTYPE[name][column]
        assert (decided == sample.labels).mean() >= accuracy - 0.005, name
        expected = pytest.approx(0 if name in ACTUAL_INDEPENDENCE else gap, abs=0.01)
        assert decided[men].mean() - decided[~men].mean() == expected, name


def test_synthetic_fair_labels_are_independent_of_the_group_and_unfair_ones_are_not():
    train, _ = synthetic.draw_pair(0)
    assert (train.groups.mean(), train.fair.mean(), train.unfair.mean()) == (0.7, 0.5, 0.5)
    assert normalized_mutual_info_score(train.fair, train.groups) < 5e-4
    assert normalized_mutual_info_score(train.unfair, train.groups) > 5e-3


@pytest.mark.slow
def test_the_page_is_written_and_its_verdicts_follow_the_figures(
    reference_data, tmp_path, monkeypatch
):
    for file in ("adult_binned.csv", "dutch.csv"):
        lines = (reference_data / file).read_text().splitlines(keepends=True)
        (tmp_path / file).write_text("".join(lines[:400]))
    monkeypatch.setattr(synthetic, "ROWS", 400)
    halves = np.arange(200), np.arange(200, 399)
    monkeypatch.setattr(Census, "folds", lambda _: [halves, halves[::-1]])
    results = experiments.run(tmp_path, Progress(disable=True), etas=(0.01, 1e4), pairs=1)
    plots.draw(results, tmp_path)
    assert {file.name for file in tmp_path.glob("*.svg")} == {"paper-eta.svg", "paper-methods.svg"}

    for gap, verdict in ((0.009, "held"), (-0.011, "**did not hold**")):
        census = {key: replace(found, cvs=gap) for key, found in results.census.items()}
        changed = replace(results, census=census)
        assert f"| size of CVS < 0.01 | {verdict} |" in page.render(changed)
