"""From ranked rows to the public result objects."""

from collections.abc import Sequence

from abovefold.data.catalog import Catalog
from abovefold.types import Article, Reason, Recommendation
from abovefold.utils.arrays import FloatArray, IndexArray, Mask


def build_recommendations(
    catalog: Catalog,
    rows: IndexArray,
    scores: FloatArray,
    *,
    displayable: Mask | None = None,
    reasons: Sequence[tuple[Reason, ...]] | None = None,
) -> list[Recommendation]:
    """Return a recommendation for each of ``rows``, listing its ``displayable`` duplicates."""
    recommendations = []
    for index, (row, score) in enumerate(zip(rows.tolist(), scores.tolist(), strict=True)):
        duplicates = () if displayable is None else _get_duplicates(catalog, row, displayable)
        article_reasons = () if reasons is None else reasons[index]
        article = catalog.get_article(row)
        recommendations.append(Recommendation(article, score, duplicates, article_reasons))
    return recommendations


def _get_duplicates(catalog: Catalog, row: int, displayable: Mask) -> tuple[Article, ...]:
    members = catalog.duplicate_groups.get_members(row)
    return tuple(
        catalog.get_article(member) for member in members if member != row and displayable[member]
    )
