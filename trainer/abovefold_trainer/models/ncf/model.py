"""The paper's NCF model, and its adapter for serving."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from abovefold.features.article import UNKNOWN_CATEGORY
from abovefold.model.id_vocabulary import UNKNOWN_ID_INDEX
from abovefold_trainer.models.ncf.config import NcfConfig
from abovefold_trainer.models.serving import IdScorer, ModelShape
from abovefold_trainer.models.weights import Weights


class NcfModel(nn.Module):
    """An MLP over the concatenated user, article, category and text embeddings."""

    def __init__(self, shape: ModelShape, config: NcfConfig) -> None:
        super().__init__()
        self.shape = shape
        self.config = config
        id_dim = config.id_embedding_dim
        self.user_embedding = nn.Embedding(shape.user_count + 1, id_dim)
        self.article_embedding = nn.Embedding(shape.article_count + 1, id_dim)
        self.category_embedding = None
        tables = [self.user_embedding, self.article_embedding]
        if config.uses_category:
            self.category_embedding = nn.Embedding(
                shape.category_count + 1, id_dim, UNKNOWN_CATEGORY
            )
            tables.append(self.category_embedding)
        text_dim = shape.embedding_dim if config.uses_text else 0
        sizes = pairwise((len(tables) * id_dim + text_dim, *config.layer_sizes))
        layers = [nn.Linear(input_size, output_size) for input_size, output_size in sizes]
        self.input_layer = layers[0]
        self.later_layers = nn.ModuleList(layers[1:])

        for table in tables:
            nn.init.uniform_(
                table.weight, -config.embedding_init_range, config.embedding_init_range
            )
        for layer in layers:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)

    def get_weights(self) -> Weights:
        """Return each tensor under its saved key. Checkpoints also depend on this order."""
        weights: Weights = {
            "ncf.reader.weight": self.user_embedding.weight,
            "ncf.article.weight": self.article_embedding.weight,
        }
        if self.category_embedding is not None:
            weights["ncf.category.weight"] = self.category_embedding.weight
        weights["ncf.first.weight"] = self.input_layer.weight
        weights["ncf.first.bias"] = self.input_layer.bias
        for index, layer in enumerate(self.later_layers):
            weights[f"ncf.others.{index}.weight"] = layer.get_parameter("weight")
            weights[f"ncf.others.{index}.bias"] = layer.get_parameter("bias")
        return weights

    def embed_ids(self, user_indices: Tensor, article_indices: Tensor) -> Tensor:
        """Return shape (count, 2 * id_embedding_dim): the user's embedding, then the article's."""
        user_embeddings = self.user_embedding(user_indices)
        return torch.cat([user_embeddings, self.article_embedding(article_indices)], -1)

    def forward(
        self, id_embeddings: Tensor, category_codes: Tensor, text_embeddings: Tensor | None
    ) -> Tensor:
        """Return click logits. ``id_embeddings`` is laid out as the result of ``embed_ids``."""
        preactivations = self.apply_input_layer(id_embeddings, category_codes, text_embeddings)
        return self.apply_later_layers(preactivations)

    def apply_input_layer(
        self, id_embeddings: Tensor, category_codes: Tensor, text_embeddings: Tensor | None
    ) -> Tensor:
        layer = self.input_layer
        inputs = id_embeddings
        if self.category_embedding is not None:
            inputs = torch.cat([inputs, self.category_embedding(category_codes)], -1)
        if not self.config.uses_text:
            return functional.linear(inputs, layer.weight, layer.bias)
        assert text_embeddings is not None
        # Two matrix products, so that no gradient is computed for the frozen text embeddings.
        text_dim = self.shape.embedding_dim
        id_weights, text_weights = layer.weight.split([layer.in_features - text_dim, text_dim], 1)
        id_term = functional.linear(inputs, id_weights, layer.bias)
        return torch.addmm(id_term, text_embeddings, text_weights.T)

    def apply_later_layers(self, values: Tensor) -> Tensor:
        """Return logits. This overwrites ``values``, the result of ``apply_input_layer``."""
        for layer in self.later_layers:
            values = layer(values.relu_())
        return values.squeeze(-1)

    @torch.no_grad()
    def impute_unknown_ids(self) -> None:
        """Set the embedding of an unknown id to the mean of the known ones."""
        for table in (self.user_embedding.weight, self.article_embedding.weight):
            table[UNKNOWN_ID_INDEX] = table[UNKNOWN_ID_INDEX + 1 :].mean(0)


class NcfIdScorer(IdScorer):
    """NCF's logit as a bounded score term, which is zero for an unknown user.

    NCF has no input for age, for events after training or for a new user, so it is served as an
    addition to the untrained hybrid model.
    """

    def __init__(self, model: NcfModel) -> None:
        super().__init__()
        self.model = model

    def get_weights(self) -> Weights:
        return self.model.get_weights()

    def compute_item_features(
        self, embeddings: Tensor, category_codes: Tensor, article_indices: Tensor
    ) -> Tensor:
        """Return the article's term of the input layer, which is the same for every user."""
        article_embeddings = self.model.article_embedding(article_indices)
        id_embeddings = torch.cat([torch.zeros_like(article_embeddings), article_embeddings], -1)
        return self.model.apply_input_layer(id_embeddings, category_codes, embeddings)

    def compute_scores(self, user_index: Tensor, item_features: Tensor) -> Tensor:
        model = self.model
        user_weights = model.input_layer.weight[:, : model.config.id_embedding_dim]
        user_term = model.user_embedding(user_index) @ user_weights.T
        logits = model.apply_later_layers(user_term + item_features)
        # Softsign, since a sigmoid saturates and would round different logits to a tie.
        bound = model.config.max_served_score
        return (user_index != UNKNOWN_ID_INDEX) * bound * logits / (bound + logits.abs())
