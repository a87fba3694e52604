"""What two versions' answers on the same rows come to. Nothing of any one row is kept."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

import fairness
from fairness.audit import wording as say
from fairness.audit.results import AuditResult
from fairness.card import Notice
from fairness.card.tally import share
from fairness.core.errors import InputError
from fairness.data.categories import categorize
from fairness.data.groups import form_groups
from service.kit.settings import Limits
from service.models.columns import unused_name
from service.validation.redeciding import Redecided
from service.validation.schemas import Reason, RowsLeftOut, Swap

_WHY: dict[Reason, str] = {
    "erased": "They were erased.",
    "trial": "They were trials.",
    "voided": "They were voided.",
    "selection": "They competed for seats, which no cut decides. Fill the seats again as a trial.",
    "no_group": "Version {} needs the group, which was not given, not recognized, or erased.",
    "input_not_logged": "Version {} reads an input that the log does not hold. Use a dataset.",
    "refused": "Version {} refuses them, as for an unknown group or a value that it cannot read.",
}


class Comparison:
    """`versions` has the challenger first, and then any other."""

    def __init__(self, found: Redecided, versions: Sequence[int], limits: Limits) -> None:
        self._found, self._versions, self._limits = found, versions, limits
        faultless = [each["fault"].is_null().to_numpy() for each in found.answers]
        self.compared = np.logical_and.reduce(faultless)
        self._favorable = [each["favorable"].fill_null(False).to_numpy() for each in found.answers]

    def left_out(self) -> Iterator[RowsLeftOut]:
        """A row that neither version decides is counted once, under the challenger."""
        for reason, rows in self._found.skipped.items():
            yield RowsLeftOut(reason=reason, version=None, rows=rows, message=_WHY[reason])
        rest = np.ones_like(self.compared)
        for version, answers in zip(self._versions, self._found.answers, strict=True):
            faults = answers["fault"].filter(rest).drop_nulls()
            for reason, rows in sorted(faults.value_counts().rows()):
                message = _WHY[reason].format(version)
                yield RowsLeftOut(reason=reason, version=version, rows=rows, message=message)
            rest &= answers["fault"].is_null().to_numpy()

    def swaps(self) -> Iterator[Swap]:
        names, codes = [], np.full(len(self.compared), -1)
        if columns := {each.name: categorize(each) for each in self._found.groups}:
            groups, codes = form_groups(columns, max_groups=self._limits.max_groups)
            names = [groups.named(code) for code in range(len(groups))]
        new, *others = self._favorable
        for code, group in [*enumerate(names), (-1, None)]:
            own = codes == code
            counted = own & self.compared
            after, before = new[counted], others[0][counted] if others else None
            if own.any():
                yield Swap(
                    group=group,
                    rows=len(after),
                    rate=share(after.sum(), len(after)),
                    against_rate=None if before is None else share(before.sum(), len(before)),
                    gained=None if before is None else int((after & ~before).sum()),
                    lost=None if before is None else int((before & ~after).sum()),
                    undecided=int(own.sum()) - len(after),
                )

    def audits(self) -> tuple[list[AuditResult], list[Notice]]:
        """Each version's audit, or else why there are none."""
        sensitive = [each.name for each in self._found.groups]
        if not sensitive:
            return [], [Notice("not_audited", "No row has a group, so nothing was audited.")]
        decision = unused_name("favorable", sensitive)
        try:
            return [
                fairness.audit_decisions(
                    pl.DataFrame([pl.Series(decision, own), *self._found.groups]).filter(
                        self.compared
                    ),
                    decision=decision,
                    favorable=True,
                    sensitive=sensitive,
                    max_groups=self._limits.max_groups,
                    max_audit_cells=self._limits.max_audit_cells,
                )
                for own in self._favorable
            ], []
        except InputError as error:
            return [], [Notice("not_audited", f"Nothing was audited. {error}")]

    def doubts(self, swaps: list[Swap]) -> Iterator[Notice]:
        if undecided := int((~self.compared).sum()):
            worst = max(swaps, key=lambda each: each.undecided / (each.rows + each.undecided))
            who = say.whose(worst.group) if worst.group else "without a known group"
            yield Notice(
                "rows_undecided",
                f"{undecided:,} of {len(self.compared):,} rows could not be decided, and are in no "
                f"rate or audit. They include {worst.undecided:,} of the "
                f"{worst.rows + worst.undecided:,} applicants {who}.",
            )
        if self._found.groups and (unknown := sum(s.rows for s in swaps if s.group is None)):
            message = f"The group of {say.rows(unknown)} is not known, so no ratio counts them."
            yield Notice("groups_unknown", message)
        answers = dict(zip(self._versions, self._found.answers, strict=True))
        for version, own in answers.items():
            if warned := int(own["warned"].filter(self.compared).sum()):
                message = (
                    f"Version {version} gave {say.rows(warned)} a warning of unfamiliar input."
                )
                yield Notice("unfamiliar_input", message)
