"""What every imported format offers, once its file has been read and checked."""

import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.special import expit

from fairness.core.arrays import Floats
from fairness.core.errors import InputError
from fairness.data.encoding import Feature

Link = Literal["identity", "probability", "logistic", "exp"]

LARGEST_SINGLE = float(np.finfo(np.float32).max)
# Contributions recurse once per level.
_DEEPEST_TREE = 500


@dataclass(frozen=True)
class Engine(ABC):
    """Gives margins for a table of floats. NaN is missing, and a category is its position.

    Its fields are builtins and arrays, which are stored as they are.
    """

    format: ClassVar[str]
    label: ClassVar[str]
    packages: ClassVar[dict[str, str]] = {}  # by module, what to install
    partial: ClassVar[bool] = False  # whether it gives NaN for a row that it cannot score
    no_reasons: ClassVar[str | None] = None

    link: Link  # from a margin to the model's own number; a "probability" is one already
    single: bool  # whether that number has single precision

    @abstractmethod
    def margins(self, table: Floats) -> Floats:
        """Return shape (n,)."""

    def contributions(self, table: Floats) -> Floats:
        """Return shape (n, inputs), on the scale of the margins."""
        raise NotImplementedError

    def outputs(self, margins: Floats) -> Floats:
        """The model's own numbers, rounded as its library rounds them."""
        if self.link == "exp":
            grown = np.exp(np.minimum(margins, 88.0 if self.single else 709.0))
            return grown.astype(np.float32).astype(float) if self.single else grown
        if self.link != "logistic":
            return margins
        return np.asarray(expit(margins.astype(np.float32) if self.single else margins), float)

    def fault(self, features: Sequence[Feature], row: Floats) -> str:
        """Why a `partial` engine cannot score this row."""
        raise NotImplementedError

    @classmethod
    def require_packages(cls) -> None:
        if absent := [name for module, name in cls.packages.items() if not _installed(module)]:
            raise InputError(
                "missing_package",
                f"{cls.label} models need a package that is not installed. Where Evenhand runs, "
                f"run: pip install {' '.join(absent)}",
                "file",
            )


def _installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def damaged(label: str, cause: object) -> InputError:
    detail = f"The {label} file is cut off or damaged: {cause}. Export it again."
    return InputError("invalid_model", detail, "file")


def unsupported(detail: str) -> InputError:
    return InputError("unsupported_model", detail, "file")


def several_outputs(count: int) -> InputError:
    return InputError(
        "multi_class_model",
        f"This is a multi-class or multi-output model: it gives {count:,} numbers for each "
        "applicant, and a decision needs one. Import a binary classifier or a single score.",
        "file",
    )


def check_tree(children: dict[int, tuple[int, int]], leaves: set[int], root: int = 0) -> None:
    """Raise ValueError unless every path ends in a leaf.

    The libraries trust their files, and a bad branch would wait for the applicant who takes it.
    """
    level, seen = [root], set[int]()
    for _ in range(_DEEPEST_TREE):
        for node in level:
            if node in seen or (node not in children and node not in leaves):
                raise ValueError("a branch of a tree leads nowhere")
            seen.add(node)
        if not (level := [child for node in level for child in children.get(node, ())]):
            return
    raise ValueError(f"a tree is more than {_DEEPEST_TREE} levels deep")
