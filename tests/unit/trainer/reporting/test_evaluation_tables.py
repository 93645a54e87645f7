from abovefold_trainer.reporting.evaluation_tables import build_evaluation_tables
from support.evaluation_results import make_results

EXPECTED_TEXT = """\
1 impressions, 1 readers, 4 articles
                 AUC    MRR  nDCG@5  nDCG@10  hit@10  diversity  categories  coverage
hybrid, alone  1.000  1.000   1.000    1.000   1.000      1.000         2.0     50.0%
cosine         0.000  0.333   0.500    0.500   0.000          -           -     25.0%

Gain of hybrid, alone, with paired 95% intervals
over                        AUC                   hit@10
cosine  +1.000 [+1.000, +1.000]  +1.000 [+1.000, +1.000]

AUC / hit@10 by history length
     impressions  hybrid, alone         cosine
1-5            1  1.000 / 1.000  0.000 / 0.000

AUC / hit@10 by clicked article
                  impressions  hybrid, alone         cosine
seen in training            1  1.000 / 1.000  0.000 / 0.000"""


def test_tables_have_the_released_labels_and_layout():
    tables = build_evaluation_tables(make_results())
    assert "\n\n".join(str(table) for table in tables) == EXPECTED_TEXT
