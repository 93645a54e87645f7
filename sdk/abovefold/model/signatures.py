"""The file, input and output names of each ONNX graph.

These strings are stored in users' models, so they never change. The exporter traces each graph
with the inputs in the order given here, and drops those that an architecture does not use. The SDK
feeds inputs by name and reads outputs by position.
"""

from typing import NamedTuple

TOKEN_IDS = "input_ids"  # int64 (batch, tokens)
ATTENTION_MASK = "attention_mask"  # int64 (batch, tokens)

# Inputs are float32 with one row per article, unless a comment says otherwise.
EMBEDDING = "embedding"
CATEGORY = "category"  # int64
ARTICLE_INDEX = "article_id"  # int64, into the model's id vocabulary
USER_INDEX = "user_id"  # int64 (1,), into the model's id vocabulary
PROFILE_VECTORS = "history"  # (entries, vector_dim)
PROFILE_WEIGHTS = "strength"  # (entries,)
CANDIDATE_VECTORS = "candidates"
ITEM_FEATURES = "traits"
AGE_HOURS = "hours"
TREND = "trend"
CTR_LIFT = "lift"
LONG_TERM_POPULARITY = "fame"
SKIP_COUNTS = "skips"
PRIOR_SCORES = "standing"
QUERY_VECTORS = "tastes"  # (queries, vector_dim)
QUANTIZED_VECTORS = "codes"  # uint8
SCALES = "scales"
SCORE_BIAS = "rest"

ARTICLE_VECTORS = "vectors"
SCORES = "scores"


class GraphSignature(NamedTuple):
    filename: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


ARTICLE_GRAPH = GraphSignature(
    "article.onnx",
    inputs=(EMBEDDING, CATEGORY, ARTICLE_INDEX),
    outputs=(ARTICLE_VECTORS, ITEM_FEATURES),
)
PRIOR_SCORE_GRAPH = GraphSignature(
    "standing.onnx",
    inputs=(ITEM_FEATURES, AGE_HOURS, TREND, SKIP_COUNTS),
    outputs=(SCORES,),
)
QUERY_GRAPH = GraphSignature(
    "tastes.onnx",
    inputs=(PROFILE_VECTORS, PROFILE_WEIGHTS, PRIOR_SCORES, USER_INDEX, ITEM_FEATURES),
    outputs=(QUERY_VECTORS, SCORE_BIAS),
)
INNER_PRODUCT_GRAPH = GraphSignature(
    "scan.onnx",
    inputs=(QUERY_VECTORS, QUANTIZED_VECTORS, SCALES, SCORE_BIAS),
    outputs=(SCORES,),
)
_SCORING_INPUTS = (PROFILE_VECTORS, PROFILE_WEIGHTS, CANDIDATE_VECTORS, ITEM_FEATURES, AGE_HOURS)
TOP_K_GRAPH = GraphSignature(
    "top.onnx",
    inputs=(*_SCORING_INPUTS, TREND, SKIP_COUNTS, USER_INDEX),
    outputs=(SCORES,),
)
RANK_GRAPH = GraphSignature(
    "rank.onnx",
    inputs=(*_SCORING_INPUTS, TREND, CTR_LIFT, LONG_TERM_POPULARITY, SKIP_COUNTS, USER_INDEX),
    outputs=(SCORES,),
)

GRAPHS = (
    ARTICLE_GRAPH,
    PRIOR_SCORE_GRAPH,
    QUERY_GRAPH,
    INNER_PRODUCT_GRAPH,
    TOP_K_GRAPH,
    RANK_GRAPH,
)
