"""Ranking: counts from the stream, signals, and the network that weighs them."""


def warm_up() -> None:
    """Compile every kernel, or load it from numba's cache, so that no lookup waits for that."""
    # Imported on demand: the training process imports this package, and must not load FAISS.
    from .rehearsal import rehearse

    rehearse()
