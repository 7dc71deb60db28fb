"""Nearest neighbours among simulated vectors, beside FAISS's exact search.

python benchmarks/neighbours.py [--videos 1000000]
"""

import argparse
import time

import faiss
import numpy as np
import psutil

from nextreel.models.content.vectors import VectorIndex

QUERIES = 200


class Catalogue:
    """Like an image encoder's output: a common offset, a falling spectrum, and topics within genres."""

    def __init__(self, width: int) -> None:
        self.random = np.random.default_rng(0)
        self.scale = (np.arange(width) + 4.0).astype(np.float32) ** -0.7
        self.scale /= np.linalg.norm(self.scale)
        self.offset = 2 * self.noise(1)
        self.topics = self.noise(50)[self.random.integers(50, size=2000)] * 0.7 + self.noise(2000) * 0.7

    def noise(self, count: int) -> np.ndarray:
        return self.random.standard_normal((count, len(self.scale)), np.float32) * self.scale

    def draw(self, count: int) -> np.ndarray:
        vectors = np.empty((count, len(self.scale)), np.float32)
        for block in np.array_split(vectors, count // 10_000 + 1):
            topics = self.topics[self.random.integers(len(self.topics), size=len(block))]
            block[:] = self.offset + topics + self.noise(len(block))
        vectors.flags.writeable = False
        return vectors


def measure(name: str, index: VectorIndex, k: int, liked: int = 1, allowed: np.ndarray | None = None) -> None:
    random, vectors = np.random.default_rng(1), index.vectors()
    queries = vectors[random.choice(index.has.nonzero()[0], (QUERIES, liked))].sum(1)
    rows = (index.has if allowed is None else index.has & allowed).nonzero()[0]
    truth = rows[faiss.knn(queries, vectors[rows], 10, faiss.METRIC_INNER_PRODUCT)[1]]
    found, times = [], []
    for query in queries:
        began = time.thread_time()
        found.append(index.nearest(query, k, allowed)[0])
        times.append(time.thread_time() - began)
    recall = np.mean([np.isin(true, ours).mean() for true, ours in zip(truth, found, strict=True)])
    median, worst = np.quantile(times, [0.5, 0.99]) * 1e6
    print(f"{name:44} recall@10 {recall:.3f}  median {median:6.0f} µs  99% {worst:6.0f} µs")


def churn(index: VectorIndex, catalogue: Catalogue, videos: int, share: float) -> None:
    """Replace videos between lookups, until `share` of them are new and the index has been rebuilt."""
    times, step = [], max(videos // 5000, 1)
    rows = catalogue.random.permutation(videos)[: int(videos * share)]
    for block in np.array_split(rows, len(rows) // step):
        fresh = catalogue.draw(len(block))
        began = time.thread_time()
        for row, vector in zip(block.tolist(), fresh, strict=True):
            index.remove(row)
            index.put(row, vector)
        index.nearest(index.vectors()[block[0]], 10)
        times.append(time.thread_time() - began)
    median, worst = np.median(times) * 1e3, max(times) * 1e3
    print(f"{step} replacements and a lookup: median {median:.2f} ms, longest {worst:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=100_000)
    parser.add_argument("--width", type=int, default=768)
    options = parser.parse_args()
    faiss.omp_set_num_threads(1)
    catalogue, index, process = Catalogue(options.width), VectorIndex(), psutil.Process()
    given = catalogue.draw(options.videos)

    memory, began = process.memory_info().rss, time.process_time()
    for row, vector in enumerate(given):
        index.put(row, vector)
    put = time.process_time() - began
    vectors = index.vectors()
    searchable = time.process_time() - began
    index.settle()
    print(
        f"{options.videos:,} simulated vectors of width {options.width}, in CPU time: put in {put:.1f} s, "
        f"searchable at {searchable:.1f} s, indexed at {time.process_time() - began:.1f} s; "
        f"{(process.memory_info().rss - memory) / 1e6:.0f} MB beside the vectors given"
    )

    began = time.thread_time()
    for query in vectors[:10]:
        faiss.knn(query[None], vectors[: options.videos], 10, faiss.METRIC_INNER_PRODUCT)
    print(f"FAISS's exact search of the same reduced vectors: {(time.thread_time() - began) * 1e5:.0f} µs")
    measure("like one video, k = 10", index, 10)
    measure("like five videos, k = 10", index, 10, liked=5)
    measure("like five videos, k = 100", index, 100, liked=5)
    for share in (0.5, 0.05, 0.005):
        mask = catalogue.random.random(len(index.has)) < share
        measure(f"like one video, {share:.1%} allowed at random", index, 10, allowed=mask)
    side = vectors @ vectors[0]
    measure("like one video, one 5% region allowed", index, 10, allowed=side > np.quantile(side, 0.95))

    lists = [index.nearest(query, 100)[0] for query in vectors[:QUERIES]]
    began = time.thread_time()
    for rows in lists:
        index.near_duplicates(rows)
    print(f"Near duplicates among 100 neighbours: {(time.thread_time() - began) / QUERIES * 1e6:.0f} µs")

    del vectors
    churn(index, catalogue, options.videos, 0.19)
    measure("with 19% replaced, before a rebuild", index, 10)
    churn(index, catalogue, options.videos, 0.1)
    index.settle()
    measure("after the rebuild", index, 10)


if __name__ == "__main__":
    main()
