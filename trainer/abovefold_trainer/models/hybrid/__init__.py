"""The default architecture: attention and NCF over sentence embeddings, with no ids."""
