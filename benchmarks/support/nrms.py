"""A baseline with the user encoder of NRMS (Wu et al., EMNLP 2019), over frozen embeddings."""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.evaluation.metrics import compute_auc
from abovefold_trainer.training.early_stopping import get_train_size

# These three are the paper's.
MAX_HISTORY_LENGTH = 50
NEGATIVE_COUNT = 4
HEAD_COUNT = 16

HIDDEN_DIM = 256
BATCH_SIZE = 64
EPOCHS = 8


class Nrms(nn.Module):
    """Self-attention over the history, followed by additive attention."""

    def __init__(self, embedding_dim):
        super().__init__()
        self.news_encoder = nn.Sequential(
            nn.LayerNorm(embedding_dim), nn.Dropout(0.2), nn.Linear(embedding_dim, HIDDEN_DIM)
        )
        self.attention = nn.MultiheadAttention(HIDDEN_DIM, HEAD_COUNT, batch_first=True)
        self.pooling = nn.Sequential(nn.Linear(HIDDEN_DIM, 200), nn.Tanh(), nn.Linear(200, 1))

    def encode_user(self, history, is_padding):
        attended, _ = self.attention(history, history, history, is_padding, need_weights=False)
        hidden = history + attended
        weights = self.pooling(hidden).masked_fill(is_padding[..., None], -1e4).softmax(1)
        return (weights * hidden).sum(1) / HIDDEN_DIM**0.5

    def score_candidates(self, embeddings, histories, candidate_rows):
        sequences = [torch.as_tensor(rows[-MAX_HISTORY_LENGTH:]).long() for rows in histories]
        history_rows = pad_sequence(sequences, batch_first=True, padding_value=-1)
        users = self.encode_user(self.news_encoder(embeddings[history_rows]), history_rows < 0)
        return (self.news_encoder(embeddings[candidate_rows]) @ users[..., None])[..., 0]


def build_nrms_ranker(train_log, train_embeddings, test_embeddings):
    model = train_nrms(train_log, torch.from_numpy(train_embeddings).float())
    news_vectors = model.news_encoder(torch.from_numpy(test_embeddings).float())

    def score_articles(context):
        if not len(context.clicked_rows):
            return np.zeros(len(news_vectors))
        history = news_vectors[context.clicked_rows[-MAX_HISTORY_LENGTH:]][None]
        [user_vector] = model.encode_user(history, torch.zeros(history.shape[:2], dtype=bool))
        return (news_vectors @ user_vector).numpy()

    return score_articles


def train_nrms(log, embeddings):
    """Return the frozen model of the epoch with the best AUC on the latest clicks."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    clicks = [
        (impression, row) for impression in log.impressions for row in impression.clicked_rows
    ]
    train_size = get_train_size(len(clicks), TrainingConfig())
    train_clicks = select_usable_clicks(log, clicks[:train_size])
    validation_clicks = select_usable_clicks(log, clicks[train_size:])
    validation_impressions = list(dict.fromkeys(impression for impression, _ in validation_clicks))
    model = Nrms(embeddings.shape[1])
    optimizer = torch.optim.Adam(model.parameters(), 3e-4)
    auc_by_snapshot = {}
    for _ in range(EPOCHS):
        order = rng.permutation(len(train_clicks))
        for indices in np.array_split(order, len(train_clicks) // BATCH_SIZE):
            batch = [train_clicks[index] for index in indices]
            optimizer.zero_grad()
            compute_loss(model, log, embeddings, batch, rng).backward()
            optimizer.step()
        snapshot = copy.deepcopy(model).eval().requires_grad_(False)
        auc_by_snapshot[snapshot] = compute_mean_auc(
            snapshot, log, embeddings, validation_impressions
        )
    return max(auc_by_snapshot, key=auc_by_snapshot.get)


def select_usable_clicks(log, clicks):
    """Keep the clicks that have a history and at least one negative."""
    return [
        (impression, row)
        for impression, row in clicks
        if len(log.histories[impression.user_id]) and not impression.is_clicked.all()
    ]


def compute_loss(model, log, embeddings, clicks, rng):
    candidate_rows = []
    for impression, row in clicks:
        negatives = rng.choice(impression.item_rows[~impression.is_clicked], NEGATIVE_COUNT)
        candidate_rows.append([row, *negatives])
    histories = [log.histories[impression.user_id] for impression, _ in clicks]
    scores = model.score_candidates(embeddings, histories, np.array(candidate_rows))
    return -scores.log_softmax(1)[:, 0].mean()


def compute_mean_auc(model, log, embeddings, impressions):
    values = []
    for impression in impressions:
        history = log.histories[impression.user_id]
        [scores] = model.score_candidates(embeddings, [history], impression.item_rows[None])
        values.append(compute_auc(scores.numpy(), impression.is_clicked))
    return np.mean(values)
