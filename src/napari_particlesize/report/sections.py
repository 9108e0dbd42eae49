"""What a method adds to a result folder's report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Section:
    """`record` goes into `summary.json` under `key`, and `files` are CSV files by name.

    `tables` hold text. `plots` draw on the axes that they are given, and `pictures` are the `src` of images.
    All three are by title.
    """

    key: str
    title: str
    paragraphs: Sequence[str] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    plots: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    pictures: Mapping[str, str] = field(default_factory=dict)
    record: Any = None
    files: Mapping[str, pd.DataFrame] = field(default_factory=dict)
