"""A real but very small sentence-transformers model, for tests in which quality is irrelevant."""

import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast


def write_small_transformer(tokenizer_path, directory):
    """Write a random one-layer BERT, since a model with the real encoder takes 24 MB."""
    tokenizer = Tokenizer.from_file(str(tokenizer_path))
    config = BertConfig(
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=64,
    )
    torch.manual_seed(0)
    BertModel(config).save_pretrained(directory / "bert")
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="?", unk_token="?")
    wrapped.save_pretrained(directory / "bert")
    SentenceTransformer(str(directory / "bert")).save(str(directory / "small-bert"))
    return directory / "small-bert"
