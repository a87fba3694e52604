"""Notices held against a baseline that is worked out from the training rows' own reasons."""

from collections import defaultdict
from statistics import mean


def check_notices(training, decisions, notices, *, by_group=False):
    """Decisions are dicts with their reasons. A notice lists each reason's features."""
    peers = defaultdict(list)
    for each in training:
        peers[each["group"] if by_group else None].append(each)
    assert any(not each["favorable"] for each in decisions)
    for decision, notice in zip(decisions, notices, strict=True):
        assert bool(notice) != decision["favorable"]
        if notice:
            baseline = _baseline(peers[decision["group"] if by_group else None])
            gaps = {k: v - baseline.get(k, 0) for k, v in _contributions(decision).items()}
            against = sorted((name for name in gaps if gaps[name] < -1e-6), key=gaps.get)
            told = [name for [name] in notice if name != "group"]
            assert told == against[: min(len(against), 4 - (["group"] in notice))]


def _contributions(decision):
    return {r["feature"]: r["contribution"] for r in decision["reasons"] if r["feature"] != "group"}


def _baseline(peers):
    above = sorted((p for p in peers if p["favorable"]), key=lambda p: p["score"])
    nearest = [*map(_contributions, above[: max(10, round(len(peers) / 20))])]
    return {name: mean(each[name] for each in nearest) for name in nearest[0]}
