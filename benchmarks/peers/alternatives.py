"""A peer's search for an alternative. Usage: optuna|fairlearn ROWS.npz FITS

It chooses as Evenhand does: the highest impact ratio within the limit, on the selection rows.
"""

import json
import os
import sys
import time

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score

rows, fits = np.load(sys.argv[2]), int(sys.argv[3])
X, y, men, categorical = (rows[name] for name in ("X", "y", "men", "categorical"))
train, select, confirm = (rows[name] for name in ("train", "select", "confirm"))
rate, limit = float(rows["rate"]), float(rows["limit"])


def figures(scores, part):
    approved = np.zeros(len(scores), dtype=bool)
    approved[np.argsort(-scores, kind="stable")[: round(rate * len(scores))]] = True
    low, high = sorted(approved[men[part] == each].mean() for each in (True, False))
    loss = roc_auc_score(y[part], rows["incumbent"][part]) - roc_auc_score(y[part], scores)
    return {"ratio": low / high, "loss": loss, "unfavorable": 1 - y[part][approved].mean()}


def by_optuna():
    """Features, learners and their settings, over the ranges of Evenhand's candidates."""
    import optuna
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from threadpoolctl import threadpool_limits

    found = []

    def objective(trial):
        kept = np.flatnonzero([trial.suggest_int(f"keep {i}", 0, 1) for i in range(X.shape[1])])
        if not len(kept):
            return -1
        own, coded = X[train][:, kept], np.flatnonzero(categorical[kept]).tolist()
        if trial.suggest_categorical("learner", ["boosting", "logistic"]) == "boosting":
            model = LGBMClassifier(
                n_estimators=trial.suggest_int("trees", 60, 300, log=True),
                num_leaves=trial.suggest_int("leaves", 2, 48, log=True),
                learning_rate=trial.suggest_float("rate", 0.05, 0.3, log=True),
                min_child_samples=trial.suggest_int("rows", 20, 100, log=True),
                reg_lambda=1,
                n_jobs=1,
                verbosity=-1,
            ).fit(own, y[train], categorical_feature=coded)
        else:
            encoder = OneHotEncoder(handle_unknown="ignore")
            model = make_pipeline(
                make_column_transformer((encoder, coded), remainder=StandardScaler()),
                LogisticRegression(C=1 / trial.suggest_float("l2", 1, 100, log=True), max_iter=300),
            ).fit(own, y[train])

        def score(part):
            return model.predict_proba(X[part][:, kept])[:, 1]

        seen = figures(score(select), select)
        found.append((seen, score))
        return seen["ratio"] if seen["loss"] <= limit else limit - seen["loss"]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    with threadpool_limits(1, "blas"):
        study.optimize(objective, n_trials=fits, n_jobs=min(os.cpu_count(), 4))
    return found


def by_fairlearn():
    """Each predictor of the grid ranks the applicants by its probability."""
    from fairlearn.reductions import DemographicParity, GridSearch

    class Trees(LGBMClassifier):
        def fit(self, X, y, sample_weight=None):
            coded = np.flatnonzero(categorical).tolist()
            return super().fit(X, y, sample_weight=sample_weight, categorical_feature=coded)

    trees = Trees(n_estimators=150, num_leaves=24, learning_rate=0.08, reg_lambda=1, verbosity=-1)
    grid = GridSearch(trees, DemographicParity(), grid_size=fits)
    grid.fit(X[train], y[train].astype(int), sensitive_features=men[train])
    scorers = [lambda part, own=own: own.predict_proba(X[part])[:, -1] for own in grid.predictors_]
    return [(figures(score(select), select), score) for score in scorers]


began = time.perf_counter()
tried = {"optuna": by_optuna, "fairlearn": by_fairlearn}[sys.argv[1]]()
within = [each for each in tried if each[0]["loss"] <= limit]
_, best = max(within, key=lambda each: each[0]["ratio"], default=(None, rows["incumbent"].take))
print(json.dumps(figures(best(confirm), confirm) | {"seconds": time.perf_counter() - began}))
