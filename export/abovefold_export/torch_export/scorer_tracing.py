"""Traces a ``ServingModel`` to the scorer graphs.

Run this module to regenerate the graphs that the torch-free starter ships.
"""

import io
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from abovefold.data.quantization import ZERO_POINT
from abovefold.model import signatures
from abovefold.model.signatures import GraphSignature
from abovefold_export.starter.builder import GRAPHS_DIRECTORY, VECTOR_DIM
from abovefold_trainer.models.hybrid.builder import HybridBuilder
from abovefold_trainer.models.hybrid.config import HybridModelConfig
from abovefold_trainer.models.hybrid.model import CandidateTensors
from abovefold_trainer.models.serving import ModelShape, ServingModel

OPSET = 18

type _Inputs = Mapping[str, Tensor]
type _GraphFunction = Callable[[ServingModel, _Inputs], object]

_FIXED_SHAPE_NAMES = {signatures.QUERY_VECTORS, signatures.USER_INDEX}
_EXAMPLE_ARTICLE_COUNT = 5
_EXAMPLE_PROFILE_LENGTH = 3

# For each article: its maximum inner product with a query vector, plus its score bias. Articles
# are uint8, which has the fast kernel. Queries get 7 bits, or x86 without VNNI would saturate.
_INNER_PRODUCT_GRAPH = f"""
inner_product (
    float[k, d] {signatures.QUERY_VECTORS},
    uint8[n, d] {signatures.QUANTIZED_VECTORS},
    float[n] {signatures.SCALES},
    float[n] {signatures.SCORE_BIAS}
) => (float[n] {signatures.SCORES})
<
    float min_range = {{1e-9}},
    float max_level = {{63}},
    uint8 zero_point = {{{ZERO_POINT}}},
    int64[1] query_axis = {{1}}
>
{{
    magnitudes = Abs({signatures.QUERY_VECTORS})
    max_magnitude = ReduceMax <keepdims = 0> (magnitudes)
    query_range = Max(max_magnitude, min_range)
    query_scale = Div(query_range, max_level)
    levels = Div({signatures.QUERY_VECTORS}, query_scale)
    rounded = Round(levels)
    quantized_queries = Cast <to = {onnx.TensorProto.INT8}> (rounded)
    transposed = Transpose(quantized_queries)
    products = MatMulInteger({signatures.QUANTIZED_VECTORS}, transposed, zero_point)
    max_products = ReduceMax <keepdims = 0> (products, query_axis)
    float_products = Cast <to = {onnx.TensorProto.FLOAT}> (max_products)
    scaled = Mul(float_products, {signatures.SCALES})
    dequantized = Mul(scaled, query_scale)
    {signatures.SCORES} = Add(dequantized, {signatures.SCORE_BIAS})
}}
"""


def write_scorer_graphs(model: ServingModel, directory: Path) -> int:
    """Write every graph in ``signatures.GRAPHS``, and return the number of item features."""
    example_inputs = _make_example_inputs(model)
    graphs = {
        signature: _trace_graph(_GraphModule(model, signature, function), example_inputs)
        for signature, function in _FUNCTION_BY_SIGNATURE.items()
    }
    query_graph = graphs[signatures.QUERY_GRAPH]
    graphs[signatures.INNER_PRODUCT_GRAPH] = onnx.helper.make_model(
        onnx.parser.parse_graph(_INNER_PRODUCT_GRAPH),
        ir_version=query_graph.ir_version,
        opset_imports=query_graph.opset_import,
    )
    for signature, graph in graphs.items():
        onnx.save(graph, directory / signature.filename)
    return example_inputs[signatures.ITEM_FEATURES].shape[1]


def write_starter_graphs(directory: Path) -> None:
    """Write the graphs of an untrained hybrid model with an identity projection."""
    shape = ModelShape(embedding_dim=VECTOR_DIM, vector_dim=VECTOR_DIM, category_count=0)
    model = HybridBuilder().build_serving_model(shape, HybridModelConfig())
    nn.init.eye_(model.hybrid.projection.weight)
    # They have no effect before training, and zeros make the files reproducible.
    for parameter in model.hybrid.mlp_hidden.parameters():
        nn.init.zeros_(parameter)
    write_scorer_graphs(model, directory)


def _embed_articles(model: ServingModel, inputs: _Inputs) -> tuple[Tensor, Tensor]:
    return model.embed_articles(
        embeddings=inputs[signatures.EMBEDDING],
        category_codes=inputs[signatures.CATEGORY],
        article_indices=inputs[signatures.ARTICLE_INDEX],
    )


def _compute_prior_scores(model: ServingModel, inputs: _Inputs) -> Tensor:
    return model.compute_prior_scores(
        item_features=inputs[signatures.ITEM_FEATURES],
        age_hours=inputs[signatures.AGE_HOURS],
        trend=inputs[signatures.TREND],
        skip_counts=inputs[signatures.SKIP_COUNTS],
    )


def _compute_query_vectors(model: ServingModel, inputs: _Inputs) -> tuple[Tensor, Tensor]:
    return model.compute_query_vectors(
        user_index=inputs[signatures.USER_INDEX],
        profile_vectors=inputs[signatures.PROFILE_VECTORS],
        profile_weights=inputs[signatures.PROFILE_WEIGHTS],
        prior_scores=inputs[signatures.PRIOR_SCORES],
        item_features=inputs[signatures.ITEM_FEATURES],
    )


def _score_for_top_k(model: ServingModel, inputs: _Inputs) -> Tensor:
    return model.score_for_top_k(
        user_index=inputs[signatures.USER_INDEX],
        profile_vectors=inputs[signatures.PROFILE_VECTORS],
        profile_weights=inputs[signatures.PROFILE_WEIGHTS],
        candidates=_get_candidates(inputs),
    )


def _score_for_rank(model: ServingModel, inputs: _Inputs) -> Tensor:
    return model.score_for_rank(
        user_index=inputs[signatures.USER_INDEX],
        profile_vectors=inputs[signatures.PROFILE_VECTORS],
        profile_weights=inputs[signatures.PROFILE_WEIGHTS],
        candidates=_get_candidates(inputs),
    )


def _get_candidates(inputs: _Inputs) -> CandidateTensors:
    unused = torch.empty(0)  # for the inputs that only the rank graph has
    return CandidateTensors(
        vectors=inputs[signatures.CANDIDATE_VECTORS],
        item_features=inputs[signatures.ITEM_FEATURES],
        age_hours=inputs[signatures.AGE_HOURS],
        trend=inputs[signatures.TREND],
        ctr_lift=inputs.get(signatures.CTR_LIFT, unused),
        long_term_popularity=inputs.get(signatures.LONG_TERM_POPULARITY, unused),
        skip_counts=inputs[signatures.SKIP_COUNTS],
    )


_FUNCTION_BY_SIGNATURE: dict[GraphSignature, _GraphFunction] = {
    signatures.ARTICLE_GRAPH: _embed_articles,
    signatures.PRIOR_SCORE_GRAPH: _compute_prior_scores,
    signatures.QUERY_GRAPH: _compute_query_vectors,
    signatures.TOP_K_GRAPH: _score_for_top_k,
    signatures.RANK_GRAPH: _score_for_rank,
}


class _GraphModule(nn.Module):
    """Adapts a function of named inputs to the exporter, which passes inputs by position."""

    def __init__(
        self, model: ServingModel, signature: GraphSignature, function: _GraphFunction
    ) -> None:
        super().__init__()
        self.model = model
        self.signature = signature
        self.function = function

    def forward(self, *values: Tensor) -> object:
        return self.function(self.model, dict(zip(self.signature.inputs, values, strict=True)))


def _trace_graph(module: _GraphModule, example_inputs: _Inputs) -> onnx.ModelProto:
    """The exporter drops the inputs that the model does not use."""
    signature = module.signature
    dynamic_names = {*signature.inputs, *signature.outputs} - _FIXED_SHAPE_NAMES
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            module.eval(),
            tuple(example_inputs[name] for name in signature.inputs),
            buffer,  # type: ignore[arg-type]
            input_names=list(signature.inputs),
            output_names=list(signature.outputs),
            dynamic_axes={name: {0: f"{name}_rows"} for name in dynamic_names},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _make_example_inputs(model: ServingModel) -> _Inputs:
    """Each input is a distinct tensor, since the tracer identifies inputs by identity."""
    vector_dim, embedding_dim = model.hybrid.projection.weight.shape
    article_count = _EXAMPLE_ARTICLE_COUNT
    inputs = {
        signatures.EMBEDDING: torch.ones(article_count, embedding_dim),
        signatures.CATEGORY: torch.zeros(article_count, dtype=torch.int64),
        signatures.ARTICLE_INDEX: torch.zeros(article_count, dtype=torch.int64),
        signatures.USER_INDEX: torch.zeros(1, dtype=torch.int64),
        signatures.PROFILE_VECTORS: torch.ones(_EXAMPLE_PROFILE_LENGTH, vector_dim),
        signatures.PROFILE_WEIGHTS: torch.ones(_EXAMPLE_PROFILE_LENGTH),
        signatures.CANDIDATE_VECTORS: torch.ones(article_count, vector_dim),
        signatures.AGE_HOURS: torch.ones(article_count),
        signatures.TREND: torch.ones(article_count),
        signatures.CTR_LIFT: torch.ones(article_count),
        signatures.LONG_TERM_POPULARITY: torch.ones(article_count),
        signatures.SKIP_COUNTS: torch.ones(article_count),
        signatures.PRIOR_SCORES: torch.ones(article_count),
    }
    _, item_features = _embed_articles(model, inputs)
    return inputs | {signatures.ITEM_FEATURES: item_features.detach()}


if __name__ == "__main__":
    write_starter_graphs(GRAPHS_DIRECTORY)
