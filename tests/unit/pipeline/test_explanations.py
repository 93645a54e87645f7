"""``ReferenceScorer`` is linear, so each gain is one term of the score."""

import numpy as np
import pytest

from abovefold.config import FeatureConfig, PipelineConfig
from abovefold.data.events import CLICK, DISLIKE, LIKE
from abovefold.data.preferences import DeclaredInterests
from abovefold.pipeline.context import PipelineContext
from abovefold.pipeline.explanations import explain_candidates
from support.reference_scorer import ReferenceScorer
from support.structures import make_articles, make_candidates, make_catalog, make_floats, make_query

AXES = np.eye(2, dtype=np.float32)
CATALOG = make_catalog(make_articles(6), vectors=AXES[[0, 0, 0, 0, 0, 1]])
UNRELATED_ROW = 5


def explain(events=(), interests=None, age_hours=24, **features):
    """Return the kind, subject and gain of each reason for row 0."""
    scorer = ReferenceScorer()
    context = PipelineContext(scorer, FeatureConfig(), PipelineConfig())
    query = make_query(CATALOG, events, interests=interests)
    columns = {name: [value] for name, value in features.items()}
    reranked_score = -99  # gains must not depend on it
    candidates = make_candidates(CATALOG, [reranked_score], age_hours=[age_hours], **columns)
    [reasons] = explain_candidates(context, CATALOG, query, candidates, scorer.score_for_rank)
    return [
        (
            reason.kind,
            reason.article.id if reason.article else reason.interest,
            pytest.approx(reason.gain, abs=1e-4),
        )
        for reason in reasons
    ]


def test_profile_reasons_are_in_order_of_gain():
    interests = DeclaredInterests(["unrelated", "related"], make_floats([[0, 1], [1, 0]]))
    reasons = explain([(0, 1, CLICK), (0, 2, LIKE), (0, UNRELATED_ROW, LIKE)], interests)
    assert reasons == [("like", "2", 7.5), ("interest", "related", 3), ("click", "1", 2.5)]


def test_at_most_three_profile_reasons_are_given():
    assert len(explain([(0, row, CLICK) for row in (1, 2, 3, 4)])) == 3


def test_gain_accounts_for_the_reweighted_history():
    # Without the later click, the earlier one's weight rises from 1.75 to 2.5.
    reasons = explain([(0, 1, CLICK), (1, 2, CLICK)])
    assert sorted(reasons, key=lambda reason: reason[1]) == [
        ("click", "1", 1.75),
        ("click", "2", 1.75),
    ]


def test_all_events_on_an_article_are_removed_together():
    assert explain([(0, 1, CLICK), (1, 1, LIKE)]) == [("like", "1", 7.5)]


def test_dislike_is_never_a_reason():
    assert explain([(0, 1, DISLIKE)]) == []


def test_feature_reasons():
    reasons = explain(age_hours=4, trend=3, ctr_lift=0.25, long_term_popularity=0.5)
    assert reasons == [("trending", None, 3), ("fresh", None, 2), ("popular", None, 0.75)]


def test_small_and_negative_gains_are_omitted():
    assert explain(age_hours=48, trend=0.05, ctr_lift=-1) == []
