"""ALS and the paper's NCF, trained on one log and wrapped as rankers for another."""

import numpy as np
import torch
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from abovefold.features.article import encode_categories

ALS_FACTORS = 64
UNKNOWN_ROW = -1


def build_als_ranker(train_log, test_log):
    """Fit implicit's ALS. A user is folded in from their history, and a new article scores zero."""
    from implicit.cpu.als import AlternatingLeastSquares

    article_count = len(train_log.articles)
    user_ids = train_log.impression_indices_by_user
    clicks = [train_log.get_clicked_rows(user_id) for user_id in user_ids]
    with threadpool_limits(1, "blas"):  # as implicit recommends
        model = AlternatingLeastSquares(ALS_FACTORS, random_state=0)
        model.fit(build_click_matrix(clicks, article_count), show_progress=False)
    row_by_id = {article.id: row for row, article in enumerate(train_log.articles)}
    train_rows = np.array([row_by_id.get(a.id, UNKNOWN_ROW) for a in test_log.articles])
    item_factors = model.item_factors[train_rows] * (train_rows != UNKNOWN_ROW)[:, None]

    def score_articles(context):
        rows = train_rows[context.clicked_rows]
        history = build_click_matrix([rows[rows != UNKNOWN_ROW]], article_count)
        return item_factors @ model.recalculate_user(0, history)

    return score_articles


def build_ncf_ranker(run, test_log, test_embeddings):
    """Use NCF's own logit, without the terms that serving adds. Unknown ids get the mean."""
    id_scorer = run.model.id_scorer.requires_grad_(False)
    ncf = id_scorer.model
    article_ids = [article.id for article in test_log.articles]
    article_terms = id_scorer.compute_item_features(
        torch.from_numpy(test_embeddings).float(),
        torch.from_numpy(encode_categories(test_log.articles, run.categories)),
        torch.from_numpy(run.article_vocabulary.lookup_indices(article_ids)),
    )
    user_weights = ncf.input_layer.weight[:, : ncf.config.id_embedding_dim]

    def score_articles(context):
        user_index = run.user_vocabulary.lookup_indices([context.user_id])
        user_term = ncf.user_embedding.weight[user_index] @ user_weights.T
        return ncf.apply_later_layers(article_terms + user_term).numpy()

    return score_articles


def build_click_matrix(rows_by_user, article_count):
    """Return a binary matrix of shape (user_count, article_count)."""
    distinct_rows = [np.unique(rows) for rows in rows_by_user]
    columns = np.concatenate(distinct_rows)
    offsets = np.cumsum([0, *map(len, distinct_rows)])
    values = np.ones(len(columns), np.float32)
    return csr_matrix((values, columns, offsets), (len(distinct_rows), article_count))
