"""The paper's models: their layers, examples, optimizer and served scores."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from abovefold import Encoder, Recommender
from abovefold.features.article import encode_categories
from abovefold_export.torch_export.exporter import export_run
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.models.ncf.builder import NcfBuilder
from abovefold_trainer.models.ncf.lazy_adam import LazyAdam
from abovefold_trainer.models.ncf.model import NcfModel
from abovefold_trainer.models.registry import ARCHITECTURES
from abovefold_trainer.models.serving import ModelShape
from abovefold_trainer.training.run_artifact import RunArtifact
from abovefold_trainer.training.train import train
from support.factories import NOW, STORIES, get_scores, make_config
from support.training import make_dataset

LOG = simulate_click_log(STORIES, user_count=30)
# The parameter counts in the paper.
INPUT_LAYER_SIZES = {
    "ncf": 4224,
    "ncf-category": 6272,
    "ncf-sbert": 102_528,
    "ncf-sbert-category": 104_576,
}

every_variant = pytest.mark.parametrize("arch", list(INPUT_LAYER_SIZES))


@pytest.fixture(scope="module")
def dataset(small_encoder):
    return make_dataset(LOG, make_config("ncf-sbert", encoder=small_encoder))


@pytest.fixture(scope="module", params=["ncf", "ncf-sbert-category"])
def export_directory(request, small_encoder, tmp_path_factory):
    """Contains ``run`` and ``model``, with neither optional input and with both."""
    directory = tmp_path_factory.mktemp(request.param)
    config = make_config(request.param, encoder=small_encoder, epochs=3, batch_size=64)
    train(LOG, directory / "run", config)
    export_run(directory / "run", directory / "model")
    return directory


def compute_reference_loss(model, data, batch):
    """The paper's forward pass, with dense embedding gradients."""
    rows = batch.article_rows
    article_indices = data.article_vocabulary.lookup_indices([LOG.articles[row].id for row in rows])
    inputs = [
        model.user_embedding(batch.user_indices),
        model.article_embedding(torch.from_numpy(article_indices)),
    ]
    if model.config.uses_category:
        inputs.append(model.category_embedding(data.category_codes[rows]))
    if model.config.uses_text:
        inputs.append(data.embeddings[rows].float())
    probabilities = model.apply_later_layers(model.input_layer(torch.cat(inputs, 1))).sigmoid()
    return (probabilities - batch.labels).square().mean()


@every_variant
def test_layers_and_defaults_match_the_paper(arch):
    shape = ModelShape(embedding_dim=768, vector_dim=96, category_count=17)
    model = NcfModel(shape, ARCHITECTURES[arch].load_builder().config)
    layers = (model.input_layer, *model.later_layers)
    sizes = [sum(map(torch.numel, layer.parameters())) for layer in layers]
    assert sizes == [INPUT_LAYER_SIZES[arch], 8256, 2080, 33]
    assert model.user_embedding.embedding_dim == model.article_embedding.embedding_dim == 16
    config = TrainingConfig(arch=arch)
    assert (config.batch_size, config.learning_rate, config.weight_decay) == (512, 0.01, 0)
    assert config.encoder == "paraphrase-mpnet-base-v2"


def test_each_click_has_four_unclicked_negatives(dataset):
    clicks = {
        (dataset.data.user_vocabulary.lookup_indices([user_id])[0], row)
        for user_id in LOG.impression_indices_by_user
        for row in LOG.get_clicked_rows(user_id)
    }
    torch.manual_seed(0)
    batch = dataset.get_pairs(torch.arange(len(dataset)))
    pairs = list(zip(batch.user_indices.tolist(), batch.article_rows.tolist(), strict=True))
    assert {pair for pair, label in zip(pairs, batch.labels, strict=True) if label} == clicks
    assert sum(pair not in clicks for pair in pairs) == 4 * len(clicks)


def test_module_runs_in_both_modes_without_an_optimizer(dataset):
    module = ARCHITECTURES["ncf"].load_builder().build_module(dataset, len(dataset), 96)
    batch = dataset.get_pairs(torch.arange(10))
    assert module.eval()(batch) == module.train()(batch)


@every_variant
def test_training_steps_equal_dense_adam_on_squared_error(dataset, arch):
    # Epsilon is the only inexact term of the deferred updates, so it is made negligible.
    config = replace(ARCHITECTURES[arch].load_builder().config, adam_epsilon=1e-20)
    torch.manual_seed(0)
    module = NcfBuilder(config).build_module(dataset, len(dataset), 96)
    reference = copy.deepcopy(module.model)
    optimizer = module.build_optimizer(0.01, 0)
    reference_optimizer = torch.optim.Adam(reference.parameters(), 0.01, eps=1e-20)
    # Small batches, so that most ids are idle for many steps between uses.
    for batch in dataset.iterate_batches(torch.randperm(len(dataset))[:480], 16):
        optimizer.zero_grad()
        module(module.prepare_batch(batch, optimizer)).backward()
        optimizer.step()
        reference_optimizer.zero_grad()
        compute_reference_loss(reference, dataset.data, batch).backward()
        reference_optimizer.step()
    module.flush_updates(optimizer)
    torch.testing.assert_close(module.get_weights(), reference.get_weights(), atol=2e-4, rtol=0)


@pytest.mark.parametrize("weight_decay", [0, 0.1])
def test_long_idle_rows_match_dense_adamw(weight_decay):
    torch.manual_seed(0)
    table = torch.randn(300, 4)
    reference = table.clone().requires_grad_()
    optimizer = LazyAdam([torch.zeros(1, requires_grad=True)], [table], 0.01, weight_decay, 1e-8)
    reference_optimizer = torch.optim.AdamW([reference], 0.01, weight_decay=weight_decay)
    for rows in torch.randint(300, (600, 3)):
        (optimizer.gather_rows(rows) - 5).square().sum().backward()
        optimizer.step()
        reference_optimizer.zero_grad()
        (reference[rows] - 5).square().sum().backward()
        reference_optimizer.step()
    optimizer.flush_updates()
    torch.testing.assert_close(table, reference.detach(), atol=1e-4 + weight_decay / 3, rtol=0)


def test_served_score_is_the_bounded_logit_for_known_users_only(export_directory):
    run = RunArtifact.load(export_directory / "run")
    new_articles = [replace(article, id=f"new {article.id}") for article in STORIES[1::8]]
    articles = [*STORIES[::4], *new_articles]
    article_ids = [article.id for article in articles]
    user_indices = run.user_vocabulary.lookup_indices(["simulated-3"] * len(articles))
    article_indices = run.article_vocabulary.lookup_indices(article_ids)
    assert user_indices.all() and article_indices.any()
    assert not article_indices[-len(new_articles) :].any()

    ncf = run.model.id_scorer.model
    embeddings = Encoder(export_directory / "model").encode([article.text for article in articles])
    logits = ncf(
        ncf.embed_ids(torch.from_numpy(user_indices), torch.from_numpy(article_indices)),
        torch.from_numpy(encode_categories(articles, run.categories)),
        torch.from_numpy(embeddings),
    ).detach()
    expected = dict(zip(article_ids, (3 * logits / (3 + logits.abs())).tolist(), strict=True))
    with Recommender(":memory:", export_directory / "model") as recommender:
        recommender.add_articles(replace(article, published=NOW) for article in articles)
        known_user_scores = get_scores(recommender.rank("simulated-3", article_ids, now=NOW))
        unknown_user_scores = get_scores(recommender.rank("unknown", article_ids, now=NOW))
    assert known_user_scores == pytest.approx(expected, abs=1e-3)
    assert np.ptp(list(unknown_user_scores.values())) == 0


def test_unknown_id_embedding_is_the_mean_of_the_known(export_directory):
    run = RunArtifact.load(export_directory / "run")
    table = run.model.id_scorer.model.article_embedding.weight
    torch.testing.assert_close(table[0], table[1:].mean(0))


def test_model_directory_contains_no_plain_text_id(export_directory):
    content = b"".join(path.read_bytes() for path in (export_directory / "model").iterdir())
    assert b"simulated-" not in content
    assert STORIES[0].id.encode() not in content
