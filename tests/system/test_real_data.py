"""Slow checks on a MIND-small sample, which cannot be distributed with the project."""

import pytest

from abovefold import Encoder, Recommender
from abovefold.files import read_articles
from abovefold_export.torch_export.exporter import export_run
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.text.sentence_encoder import encode_texts, load_sentence_encoder
from abovefold_trainer.training.train import train
from support.factories import get_ids, record_clicks


@pytest.mark.parametrize(
    ("encoder", "prompt"),
    [
        ("all-MiniLM-L6-v2", None),
        ("paraphrase-mpnet-base-v2", None),
        ("paraphrase-multilingual-MiniLM-L12-v2", None),
        ("intfloat/e5-small-v2", "query: "),
    ],
)
def test_int8_encoder_matches_the_original(real_data, mind_directory, tmp_path, encoder, prompt):
    run_directory = tmp_path / "run"
    model_directory = tmp_path / "model"
    train(mind_directory, run_directory, TrainingConfig(encoder=encoder, prompt=prompt, epochs=1))
    print(export_run(run_directory, model_directory))
    articles = read_articles(real_data / "mind/news_with_abstracts.tsv")[:500]
    texts = [article.text for article in articles]
    expected = encode_texts(load_sentence_encoder(encoder, "cpu", prompt), texts)
    mean_cosine = (Encoder(model_directory).encode(texts) * expected).sum(axis=1).mean()
    model_bytes = sum(path.stat().st_size for path in model_directory.iterdir())
    print(f"{encoder}: mean cosine {mean_cosine:.4f}, {model_bytes / 1e6:.0f} MB")
    assert mean_cosine >= 0.99


def test_sports_clicks_give_sports_recommendations(real_data, tmp_path):
    train(real_data / "mind/train", tmp_path / "run", TrainingConfig())
    export_run(tmp_path / "run", tmp_path / "model")
    articles = read_articles(real_data / "mind/train/news.tsv")
    sports_ids = [article.id for article in articles if article.category == "sports"]
    with Recommender(tmp_path / "news.duckdb", tmp_path / "model") as recommender:
        assert recommender.add_articles(articles).added == len(articles)
        record_clicks(recommender, "new user", sports_ids[:5])
        recommended_ids = get_ids(recommender.top_k("new user"))
    assert len(set(recommended_ids) & set(sports_ids[5:])) >= 8
