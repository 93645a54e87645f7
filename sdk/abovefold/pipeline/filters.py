"""The caller's filters, and the articles that pass them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple, Self, TypedDict

import numpy as np

from abovefold.data.catalog import LABEL_FIELDS, Catalog, LabelField
from abovefold.errors import InputError
from abovefold.features.article import get_effective_dates
from abovefold.utils.arrays import Mask
from abovefold.utils.text import normalize_label
from abovefold.utils.timestamps import MAX_TIMESTAMP, MISSING_TIMESTAMP, QueryTime
from abovefold.utils.validation import validate_duration, validate_list


class FilterArguments(TypedDict, total=False):
    """The public keyword arguments. An article must pass each one that is not ``None``."""

    category: str | Iterable[str] | None
    source: str | Iterable[str] | None
    max_age: timedelta | None
    ids: Iterable[str] | None
    exclude: Iterable[str] | None  # these articles and their duplicates


@dataclass(frozen=True)
class Filters:
    """Validated ``FilterArguments``, with normalized labels."""

    labels: dict[LabelField, list[str]] = field(default_factory=dict)
    max_age: timedelta | None = None
    included_ids: list[str] | None = None
    excluded_ids: list[str] | None = None

    @classmethod
    def from_arguments(cls, arguments: FilterArguments) -> Self:
        if unknown_names := arguments.keys() - FilterArguments.__optional_keys__:
            raise InputError(
                f"there is no option or filter {min(unknown_names)!r}; "
                f"the filters are {', '.join(FilterArguments.__annotations__)}"
            )
        labels = {}
        for name in LABEL_FIELDS:
            value = arguments.get(name)
            if value is not None:
                values = [value] if isinstance(value, str) else validate_list(value, str, name)
                labels[name] = [normalize_label(label) for label in values]
        max_age = arguments.get("max_age")
        ids = arguments.get("ids")
        exclude = arguments.get("exclude")
        return cls(
            labels,
            max_age=None if max_age is None else validate_duration(max_age, "max_age"),
            included_ids=None if ids is None else validate_list(ids, str, "ids"),
            excluded_ids=None if exclude is None else validate_list(exclude, str, "exclude"),
        )


class FilterMasks(NamedTuple):
    """Masks over catalog rows that are the same for every user.

    Attributes:
        visible: Active articles that were published by the cutoff time.
        matching: Visible articles that pass the filters.
    """

    visible: Mask
    matching: Mask


def apply_filters(catalog: Catalog, filters: Filters, time: QueryTime) -> FilterMasks:
    row_count = len(catalog)
    published = catalog.published[:row_count]
    visible = catalog.is_active[:row_count]
    if time.cutoff_time != MAX_TIMESTAMP:
        visible = visible & ((published <= time.cutoff_time) | (published == MISSING_TIMESTAMP))

    matching = visible.copy()
    for name, labels in filters.labels.items():
        matching &= catalog.match_labels(name, labels)
    if filters.max_age is not None:
        dates = get_effective_dates(published, catalog.added[:row_count], time.now)
        matching &= dates >= time.subtract_age(filters.max_age)
    if filters.included_ids is not None:
        is_included = np.zeros_like(matching)
        is_included[catalog.find_rows(filters.included_ids)] = True
        matching &= is_included
    if filters.excluded_ids:
        excluded_rows = catalog.find_rows(filters.excluded_ids)
        matching[catalog.duplicate_groups.expand_to_duplicates(excluded_rows)] = False
    return FilterMasks(visible, matching)
