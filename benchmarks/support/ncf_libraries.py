"""Trains one other library's NCF at the paper's sizes, in that library's own environment.

python ncf_libraries.py LIBRARY CLICKS EPOCHS

CLICKS is a TSV file of user and item indices. The last line of output has each epoch's seconds.
"""

import json
import os
import sys
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import pandas as pd

EMBEDDING_DIM = 16
HIDDEN_SIZES = [128, 64, 32]
BATCH_SIZE = 512
NEGATIVE_COUNT = 4
LEARNING_RATE = 0.01


def prepare_recbole(clicks):
    from recbole.config import Config
    from recbole.data import create_dataset, data_preparation
    from recbole.model.general_recommender import NeuMF
    from recbole.trainer import Trainer

    Path("log").mkdir(exist_ok=True)
    clicks.to_csv("log/log.inter", sep="\t", index=False, header=["user_id:token", "item_id:token"])
    settings = {
        "data_path": ".",
        "mf_train": False,
        "mlp_embedding_size": EMBEDDING_DIM,
        "mlp_hidden_size": HIDDEN_SIZES,
        "dropout_prob": 0.0,
        "train_batch_size": BATCH_SIZE,  # includes the negatives
        "learning_rate": LEARNING_RATE,
        "train_neg_sample_args": {"distribution": "uniform", "sample_num": NEGATIVE_COUNT},
        "eval_args": {"split": {"RS": [1, 0, 0]}},
    }
    config = Config("NeuMF", "log", config_dict=settings)
    data = data_preparation(config, create_dataset(config))[0]
    trainer = Trainer(config, NeuMF(config, data.dataset))
    return lambda: trainer._train_epoch(data, 0)


def prepare_cornac(clicks):
    from cornac.data import Dataset
    from cornac.models import MLP

    data = Dataset.from_uir([(user, item, 1.0) for user, item in clicks.to_numpy().tolist()])
    model = MLP(
        layers=[2 * EMBEDDING_DIM, *HIDDEN_SIZES],
        num_epochs=1,
        batch_size=BATCH_SIZE // (1 + NEGATIVE_COUNT),  # excludes the negatives
        num_neg=NEGATIVE_COUNT,
        lr=LEARNING_RATE,
        backend="pytorch",
        verbose=False,
    )
    return lambda: model.fit(data)


def prepare_librecommender(clicks):
    from libreco.algorithms import NCF
    from libreco.data import DatasetPure

    data, data_info = DatasetPure.build_trainset(clicks.assign(label=1))
    model = NCF(
        "ranking",
        data_info,
        embed_size=EMBEDDING_DIM,
        hidden_units=tuple(HIDDEN_SIZES),
        n_epochs=1,
        batch_size=BATCH_SIZE,  # includes the negatives
        num_neg=NEGATIVE_COUNT,
        lr=LEARNING_RATE,
        use_bn=False,
    )
    return lambda: model.fit(data, neg_sampling=True, verbose=0)


LIBRARIES = {
    "recbole": prepare_recbole,
    "cornac": prepare_cornac,
    "librecommender": prepare_librecommender,
}
"""Each returns a function that trains for one epoch."""


def main(library, clicks_path, epochs):
    os.chdir(Path(clicks_path).parent)
    clicks = pd.read_csv(clicks_path, sep="\t", names=["user", "item"])
    epoch_seconds = []
    with patch.object(sys, "argv", sys.argv[:1]):  # RecBole parses it
        train_epoch = LIBRARIES[library](clicks)
        for _ in range(int(epochs)):
            start = perf_counter()
            train_epoch()
            epoch_seconds.append(perf_counter() - start)
    print(json.dumps(epoch_seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
