"""Ranking quality against other models, and the cost of quantization.

pip install implicit
python -m benchmarks.quality.compare_rankers RUN MODEL PAPER_RUN TRAIN_DIRECTORY DEV_DIRECTORY
"""

import sys
from pathlib import Path

from abovefold_trainer.data.loading import load_click_log
from abovefold_trainer.evaluation.evaluator import evaluate_model
from abovefold_trainer.evaluation.metrics import compute_means, compute_metrics
from abovefold_trainer.reporting.evaluation_tables import build_evaluation_tables
from abovefold_trainer.text.embedding_cache import embed_with_cache
from abovefold_trainer.training.run_artifact import RunArtifact
from benchmarks.support.baseline_models import build_als_ranker, build_ncf_ranker
from benchmarks.support.nrms import build_nrms_ranker
from benchmarks.support.torch_replay import TorchReplay


def embed_articles(log, run):
    return embed_with_cache([article.text for article in log.articles], run.config.encoder, "cpu")


def main(run_directory, model_directory, paper_run_directory, train_directory, dev_directory):
    run = RunArtifact.load(run_directory)
    paper_run = RunArtifact.load(paper_run_directory)
    train_log = load_click_log(train_directory)
    dev_log = load_click_log(dev_directory)
    dev_embeddings = embed_articles(dev_log, run)
    baselines = {
        f"the paper's {paper_run.config.arch}": build_ncf_ranker(
            paper_run, dev_log, embed_articles(dev_log, paper_run)
        ),
        "implicit ALS": build_als_ranker(train_log, dev_log),
        "NRMS-style": build_nrms_ranker(train_log, embed_articles(train_log, run), dev_embeddings),
    }
    results = evaluate_model(model_directory, dev_log, extra_baselines=baselines).results
    print(*build_evaluation_tables(results), sep="\n\n")

    print("\nIn torch, with float32 and exact scoring")
    replays = TorchReplay(dev_log, dev_embeddings, run.categories).predict(run.model.hybrid)
    for label, predictions in zip(results.paired_differences, replays, strict=True):
        auc, *_, hit_rate = compute_means(compute_metrics(dev_log.impressions, predictions))
        cost = auc - results.estimates[label]["AUC"].mean
        print(f"{label}: AUC {auc:.4f}, hit@10 {hit_rate:.3f}; quantization costs {cost:+.4f} AUC")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
