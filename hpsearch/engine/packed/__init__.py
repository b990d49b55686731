"""The `packed` engine: many networks at once, as batched products, on a GPU or the CPU."""
