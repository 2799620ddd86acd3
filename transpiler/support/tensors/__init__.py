"""Making, reshaping, indexing and writing to tensors."""
