"""The stages of a request: filtering, retrieval, scoring, diversity re-ranking and explanation.

Start at ``recommendation.recommend_top_k``. Stages read a ``Snapshot`` and never touch the store.
"""
