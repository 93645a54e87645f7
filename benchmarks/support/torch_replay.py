"""Replays a click log through a torch model, in float32 and with no approximate retrieval."""

from dataclasses import dataclass

import numpy as np
import torch

from abovefold.config import FeatureConfig
from abovefold.data.events import SKIP, EventIndex
from abovefold.features.article import encode_categories
from abovefold.features.assembly import UserFeatures, build_candidate_features, build_user_features
from abovefold.features.popularity import Popularity, compute_popularity
from abovefold.utils.arrays import IndexArray
from abovefold_trainer.data.click_log import Impression
from abovefold_trainer.evaluation.replay import TOP_K, Prediction
from abovefold_trainer.models.hybrid.log_state import LogArticles
from abovefold_trainer.models.hybrid.model import CandidateTensors


@dataclass(frozen=True)
class Request:
    """The model-independent state just before one impression."""

    impression: Impression
    user: UserFeatures
    seen_rows: IndexArray
    popularity: Popularity


class TorchReplay:
    def __init__(self, log, embeddings, categories):
        self.log = log
        self._config = FeatureConfig()
        self._articles = LogArticles.from_click_log(log)
        self._embeddings = torch.from_numpy(embeddings).float()
        self._category_codes = torch.from_numpy(encode_categories(log.articles, categories))
        events = EventIndex()
        user_ids = log.impression_indices_by_user
        events.add_events((user_id, log.get_user_events(user_id)) for user_id in user_ids)
        self._requests = [self._build_request(events, impression) for impression in log.impressions]

    @torch.no_grad()
    def predict(self, model):
        """Return a `HybridModel`'s single-user predictions, and its multi-user ones."""
        vectors, item_biases = model.eval().embed_articles(self._embeddings, self._category_codes)
        single_user = {}
        multi_user = {}
        for request in self._requests:
            impression = request.impression
            history = request.user.history
            profile = vectors[history.rows], torch.from_numpy(history.weights)
            is_eligible = self.log.published < impression.timestamp
            is_eligible[request.seen_rows] = False
            rows = np.flatnonzero(is_eligible)
            candidates = self._build_inputs(request, rows, Popularity(), vectors, item_biases)
            base_scores = model.score_for_top_k(*profile, candidates)
            for predictions, popularity in (
                (single_user, Popularity()),
                (multi_user, request.popularity),
            ):
                # The trend term is additive, so the catalog is scored only once.
                trend = torch.from_numpy(popularity.trend.gather(rows))
                top_k_scores = base_scores + model.top_k_trend_scale(trend)
                top_rows = rows[top_k_scores.topk(min(TOP_K, len(rows))).indices.numpy()]
                items = self._build_inputs(
                    request, impression.item_rows, popularity, vectors, item_biases
                )
                item_scores = model.score_for_rank(*profile, items).numpy()
                predictions[impression] = Prediction(item_scores, top_rows)
        return single_user, multi_user

    def _build_request(self, events, impression):
        cutoff_time = impression.timestamp - 1
        user_events = events.get_user_events(impression.user_id, end_time=cutoff_time)
        return Request(
            impression,
            user=build_user_features(
                self._articles, user_events, impression.timestamp, self._config
            ),
            seen_rows=user_events["article_row"][user_events["kind"] != SKIP],
            popularity=compute_popularity(
                events, impression.user_id, cutoff_time, impression.item_rows, self._config
            ),
        )

    def _build_inputs(self, request, rows, popularity, vectors, item_biases):
        now = request.impression.timestamp
        features = build_candidate_features(
            self._articles, rows, request.user.skip_counts, popularity, now, self._config
        )
        return CandidateTensors(vectors[rows], item_biases[rows], *map(torch.from_numpy, features))
