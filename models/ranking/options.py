"""The settings table `ranking`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class RankingOptions(Struct, forbid_unknown_fields=True, frozen=True):
    tag_weight: Annotated[float, Meta(ge=0, le=1)] = 0.35  # λ of the joint similarity; pictures get the rest
    explore: bool = True  # now and then, give one place to a video that is drawn by lot
    cohorts: Literal["kmeans", "dbscan", "mixture"] = "kmeans"  # how viewers are clustered
    frozen: bool = False  # the learner publishes no ranker
