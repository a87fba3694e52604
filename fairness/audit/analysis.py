"""What an analysis is."""

from typing import ClassVar

from fairness.core.settings import Settings


class Analysis:
    label: ClassVar[str]
    settings: ClassVar[type[Settings]]
