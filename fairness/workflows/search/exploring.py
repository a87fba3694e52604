"""Which candidates to try: proxies first, then a beam, and then the gap penalty's paths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fairness.card.data_warnings import PROXY_STRENGTH
from fairness.workflows.search.measures import Measured, auc_error, rough_ratio_error
from fairness.workflows.search.recipes import Recipe, Tuning
from fairness.workflows.search.trials import Trials, Tried

# Trees of two sizes and a line. The most accurate leads the search.
REFITS = (
    Tuning("boosting"),
    Tuning("logistic"),
    Tuning.of("boosting", leaves=6, learning_rate=0.15),
    Tuning.of("boosting", trees=100, leaves=4, learning_rate=0.05),
)
VARIANTS = (
    Tuning.of("boosting", trees=300, leaves=2, learning_rate=0.3),
    Tuning.of("boosting", trees=60, leaves=48, learning_rate=0.15),
    Tuning.of("boosting", trees=80, leaves=16, learning_rate=0.2, min_leaf_rows=100),
    Tuning.of("logistic", l2=100.0),
)
# The penalty adds curvature, which shortens every step of boosting. Under it, trees that suit the
# plain loss are underfitted, so one path takes longer steps.
BRISK = Tuning.of("boosting", leaves=12, learning_rate=0.25)
# Fixed, and not the number of cores, so that every machine tries the same candidates.
WAVE = 4
FIRST_PENALTY, MAX_PENALTY = 0.25, 64.0
# About what a path takes to reach the limit.
PATH_FITS = 5
# A candidate at the very limit fails its confirmation half of the time, so the search aims
# inside it: by this many standard errors, for about one failure in twenty.
MARGIN = 1.64 * 2**0.5
# Standard errors. Two fits differ by their own chance too, which these do not count.
CHANCE = 3

Move = str | Tuning  # drop this feature, or use this learner


@dataclass
class Explorer:
    trials: Trials
    incumbent: Measured
    proxies: dict[str, float]  # each feature that may be dropped, strongest first

    def explore(self) -> list[Tried]:
        """Leave the candidates in `trials`, and return the fits that only tested a proxy."""
        most = self.trials.settings.max_fits
        penalizes = self.trials.settings.attribute_use == "training"
        blind = max(most // 3, min(most - 1, 4), 1) if penalizes else most
        base = self._drop_proxies(blind)
        # A quarter of the fits is kept for the beam. What it leaves goes to further single moves.
        for until in (blind - blind // 4, blind):
            self._beam(base, self._try_each_move(base, until), blind)
        if penalizes:
            self._follow_penalties(most)
        return self._set_aside_idle_proxies(base)

    def _set_aside_idle_proxies(self, base: Tried) -> list[Tried]:
        """Where dropping proxies is free and helps, a fit that keeps one could win by chance."""
        old, limit = self.incumbent.standing, self.trials.settings.max_auc_loss
        if old.auc - base.auc > limit or base.ratio <= old.impact_ratio:
            return []
        tried = list(self.trials.tried.values())
        idle = [
            each
            for each in tried
            if not each.recipe.penalty
            and each.recipe.dropped < base.recipe.dropped
            and _is_free(each, base)
        ]
        kept = (each for each in tried if each.number not in {own.number for own in idle})
        self.trials.tried = {each.recipe: replace(each, number=n) for n, each in enumerate(kept, 1)}
        return idle

    def _drop_proxies(self, until: int) -> Tried:
        """Drop the strongest together, since one stands in for another.

        Return the base to go on from: the best learner, without the proxies that cost nothing to
        drop.
        """
        strong = [name for name, strength in self.proxies.items() if strength >= PROXY_STRENGTH]
        drops = [
            frozenset(strong[: min(size, self._width - 1)]) for size in (0, 1, 2, 3, 4, 8, 16, 32)
        ]
        refits = (Recipe(tuning, drops[1]) for tuning in REFITS)
        lead = max(self.trials.run(refits, until=max(2 * until // 3, 1)), key=lambda t: t.auc)
        whole, *rest = self.trials.run((Recipe(lead.recipe.tuning, d) for d in drops), until=until)
        return [whole, *(each for each in rest if _is_free(whole, each))][-1]

    def _try_each_move(self, base: Tried, until: int) -> dict[Move, tuple[float, float]]:
        """What each move alone does to the AUC and to the ratio. Every third is of the learner."""
        drops = [name for name in self.proxies if name not in base.recipe.dropped]
        places = {**_places(drops, 1), **_places((*REFITS, *VARIANTS), 2)}
        recipes = {
            move: _moved(base.recipe, move) for move in sorted(places, key=places.__getitem__)
        }
        self.trials.run(recipes.values(), until=until)
        return {
            move: (found.auc - base.auc, found.ratio - base.ratio)
            for move, recipe in recipes.items()
            if (found := self.trials.tried.get(recipe))
        }

    def _beam(self, base: Tried, effects: dict[Move, tuple[float, float]], until: int) -> None:
        """Add a move to a candidate, wherever that promises the highest ratio within the limit."""
        tried, floors = self.trials.tried, dict[Recipe, float]()
        while len(tried) < until:
            promised: dict[Recipe, float] = {}
            for parent in [
                each for each in tried.values() if each.recipe.dropped >= base.recipe.dropped
            ]:
                if parent.recipe not in floors:
                    floors[parent.recipe] = self._floor(parent)
                for child, auc, ratio in _children(parent, effects):
                    is_new = child not in tried and len(child.dropped) < self._width
                    if is_new and auc >= floors[parent.recipe]:
                        promised[child] = max(ratio, promised.get(child, ratio))
            if not promised:
                return
            self.trials.run(sorted(promised, key=lambda r: -promised[r])[:WAVE], until=until)

    def _follow_penalties(self, until: int) -> None:
        """Raise the penalty toward the limit from below, and then leap until well beyond.

        The frontier then shows what a higher limit would buy, and a path that chance cut short
        goes on.
        """
        paths_afforded = max((until - len(self.trials.tried)) // PATH_FITS, 1)
        self.trials.run([Recipe(BRISK)], until=until - PATH_FITS)
        starts = {each.recipe: each for each in self._starts()}
        ends = dict(list(starts.items())[:paths_afforded])
        for next_penalty in (self._approach, self._leap):
            paths = dict(ends)
            while paths:
                steps = {
                    start: replace(start, penalty=penalty)
                    for start, last in paths.items()
                    if (penalty := next_penalty(last))
                }
                self.trials.run(steps.values(), until=until)
                paths = {s: found for s, r in steps.items() if (found := self.trials.tried.get(r))}
                ends |= paths

    def _starts(self) -> list[Tried]:
        """The best candidate so far, and the most accurate ones with every feature and with any."""
        tried = sorted(self.trials.tried.values(), key=lambda each: -each.auc)
        within = (each for each in tried if each.auc >= self._floor(each))
        whole = [each for each in tried if not each.recipe.dropped]
        best = max(within, key=lambda each: each.ratio, default=tried[0])
        brisk = [
            each for each in whole if each.recipe.tuning == BRISK and each.auc >= self._floor(each)
        ]
        return [*brisk, *whole[:1], best, *whole[1:2], tried[0]]

    def _leap(self, last: Tried) -> float | None:
        """A shorter step would often land just within the limit, win, and not be confirmed."""
        is_near = last.auc >= self._floor(last) - self.trials.settings.max_auc_loss
        penalty = max(4 * last.recipe.penalty, FIRST_PENALTY)
        return penalty if is_near and penalty <= MAX_PENALTY else None

    def _approach(self, last: Tried) -> float | None:
        start = self.trials.tried[replace(last.recipe, penalty=0.0)]
        room, spent = start.auc - self._floor(last), start.auc - last.auc
        if not last.recipe.penalty:
            return FIRST_PENALTY if room > 0 else None
        if spent > room:  # only a first step is taken back, lest the path go to and fro
            first = last.recipe.penalty == FIRST_PENALTY and room > 0
            return _rounded(FIRST_PENALTY * min(room / spent, 0.8)) if first else None
        # The loss grows as the penalty's square or cube. The step assumes more, to fall short.
        factor = min((room / max(spent, 1e-9)) ** 0.3, 4) if room > 0 else 1
        is_worthwhile = factor > 1.03 and last.recipe.penalty * factor <= MAX_PENALTY
        penalty = _rounded(last.recipe.penalty * factor)
        is_new = replace(last.recipe, penalty=penalty) not in self.trials.tried
        return penalty if is_worthwhile and is_new else None

    def _floor(self, like: Tried) -> float:
        """The AUC to aim for. If the incumbent is out of reach, the best refit stands in."""
        limit, top = self.trials.settings.max_auc_loss, self.incumbent.standing.auc
        best = max(each.auc for each in self.trials.tried.values() if not each.recipe.penalty)
        margin = min(MARGIN * auc_error(self.incumbent, like.measured), limit / 2)
        return (top if best >= top - limit else best) - limit + margin

    @property
    def _width(self) -> int:
        return len(self.trials.train.matrix.features)


def _is_free(lead: Tried, other: Tried) -> bool:
    """Whether `other` is as accurate and as even as `lead`, but for chance."""
    both = lead.measured, other.measured
    is_accurate = lead.auc - other.auc <= CHANCE * auc_error(*both)
    return is_accurate and lead.ratio - other.ratio <= CHANCE * rough_ratio_error(*both)


def _places(moves: Sequence[Move], spacing: int) -> dict[Move, int]:
    return {move: spacing * place for place, move in enumerate(moves)}


def _moved(recipe: Recipe, move: Move) -> Recipe:
    if isinstance(move, Tuning):
        return replace(recipe, tuning=move)
    return replace(recipe, dropped=recipe.dropped | {move})


def _children(
    parent: Tried, effects: dict[Move, tuple[float, float]]
) -> Iterator[tuple[Recipe, float, float]]:
    """Each recipe one move away, with the AUC and the ratio to expect of it."""
    for move, (auc, ratio) in effects.items():
        undone = effects.get(parent.recipe.tuning, (0, 0)) if isinstance(move, Tuning) else (0, 0)
        child = _moved(parent.recipe, move)
        yield child, parent.auc + auc - undone[0], parent.ratio + ratio - undone[1]


def _rounded(penalty: float) -> float:
    return float(f"{penalty:.3g}")
