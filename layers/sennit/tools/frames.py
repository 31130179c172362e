"""Values of pandas, polars and numpy as Python's own, with their labels. None of them is imported."""

from collections.abc import Iterator
from typing import Any


class Labelled:
    """Values with labels, which unlike a dict's keys may repeat."""

    def __init__(self, labels: Any, values: Any) -> None:
        self.pairs = list(zip(labels, values, strict=True))


def unframed(value: Any) -> Any:
    """One level of such a value, and None for a missing one. Any other value is returned as it is."""
    kinds = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(value).__mro__}
    if kinds & {"pandas.NaTType", "pandas.NAType"}:
        return None
    if "pandas.DataFrame" in kinds:
        return _rows(value)
    if "pandas.Series" in kinds:
        return _series(value)
    if kinds & {"pandas.Index", "pandas.ExtensionArray"}:
        return list(_cells(value))
    if "pandas.Pandas" in kinds:  # A row of `itertuples`.
        return Labelled(value._fields, _cells(value))
    if "polars.DataFrame" in kinds:  # As text, it would show only its first and last rows.
        return value.to_dicts() or {"columns": value.columns, "rows": []}
    if "polars.Series" in kinds:
        return {value.name: value.to_list()} if value.name else value.to_list()
    if kinds & {"numpy.ndarray", "numpy.generic"}:
        return _array(value)
    return value


def _rows(frame: Any) -> Any:
    index, labels = frame.index, list(frame.columns)
    if not len(index):
        return {"columns": labels, "rows": []}
    columns = [column for _, column in frame.items()]
    if not _only_counts(index):
        labels = [*("index" if name is None else name for name in index.names), *labels]
        columns = [*map(index.get_level_values, range(index.nlevels)), *columns]
    return [Labelled(labels, row) for row in zip(*map(_cells, columns), strict=True)]


def _series(series: Any) -> Any:
    index = series.index
    if list(index.names) != [None]:
        return _rows(series.to_frame("value" if series.name is None else series.name))
    values = list(_cells(series)) if _only_counts(index) else Labelled(_cells(index), _cells(series))
    return values if series.name is None else Labelled([series.name], [values])


def _only_counts(index: Any) -> bool:
    return list(index.names) == [None] and index.dtype.kind == "i" and list(index) == list(range(len(index)))


def _cells(values: Any) -> Iterator[Any]:
    """In pandas, NaN means missing."""
    for cell in values:
        is_float = isinstance(cell, float) or type(cell).__name__ in ("float16", "float32")
        yield None if is_float and cell != cell else cell


def _array(array: Any) -> Any:
    if not (array.dtype.names or array.dtype.kind in "Mm"):
        return array.tolist()
    if array.ndim:
        return list(array)
    if names := array.dtype.names:
        return Labelled(names, (array[name] for name in names))
    return None if str(array) == "NaT" else str(array)  # `tolist` would give a bare count of nanoseconds.
