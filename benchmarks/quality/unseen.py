"""Rank films that nobody has played, from what a catalogue says about them.

    python benchmarks/quality/unseen.py LOG
    python benchmarks/quality/unseen.py LOG --embeddings posters.npz --fields tags    # posters and genres

The films with at least ten plays are cut into five folds. For each, the recommender gets the whole catalogue
(title, genres, year, plot, cast and director) and the plays of the other four, and ranks the fifth for every
viewer. A list is right where it holds a film that they watched to 80%. The peer is the viewer's genre
profile. Plots and people come from the folder's descriptions.csv.gz, if it has one.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from replay import Record

from nextreel.models import Recommender
from nextreel.models.evaluation.measures import LIKED_SHARE, K, ndcg

FOLDS, LEAST_PLAYS = 5, 10
FIELDS = ("title", "tags", "published_at", "description", "cast", "director")

Rank = Callable[[str], Sequence[str]]  # a viewer -> the best of the unplayed films


class UnseenFilms:
    def __init__(self, folder: Path, fields: Sequence[str] = FIELDS, embeddings: Path | None = None) -> None:
        events = pd.read_csv(folder / "events.csv.gz", dtype={"user_id": str, "video_id": str})
        counts = events["video_id"].value_counts()
        self.films = sorted(counts.index[counts >= LEAST_PLAYS], key=int)
        columns = ["user_id", "video_id", "timestamp", "watched"]
        self.events = events.loc[events["video_id"].isin(self.films), columns]
        self.liked = (
            self.events[self.events["watched"] >= LIKED_SHARE].groupby("user_id")["video_id"].agg(set)
        )
        videos = pd.read_csv(folder / "videos.csv.gz", dtype={"video_id": str}, index_col="video_id")
        self.videos = videos.loc[self.films, ["title", "tags", "published_at"]]
        if (about := folder / "descriptions.csv.gz").exists():
            self.videos = self.videos.join(pd.read_csv(about, dtype=str, index_col="video_id"))
        self.given = self.videos.filter(fields)
        if embeddings:
            vectors = {film: vector.tolist() for film, vector in np.load(embeddings).items()}
            self.given = self.given.assign(embedding=pd.Series(vectors))

    def genre_profile(self, old: set[str]) -> Rank:
        has = self.videos["tags"].fillna("").str.get_dummies()
        weights = has * np.log(len(has) / (1 + has.sum()))
        weights = weights.div(np.linalg.norm(weights, axis=1).clip(1e-9), axis=0)
        unseen = weights.drop(index=list(old))
        return lambda user: (unseen @ weights.loc[list(self.liked[user] & old)].sum()).nlargest(K).index

    def nextreel(self, old: set[str]) -> Rank:
        recommender, past = Recommender(), self.events[self.events["video_id"].isin(old)]
        recommender.add_videos([upload(*film) for film in self.given.iterrows()])
        recommender.observe(past.to_dict("records"))
        now = float(past["timestamp"].max())
        return lambda user: [item.video_id for item in recommender.recommend(user, k=K, now=now, exclude=old)]

    def score(self, fit: Callable[[set[str]], Rank]) -> float:
        gains = []
        for fold in np.array_split(np.random.default_rng(0).permutation(self.films), FOLDS):
            new = set(fold.tolist())
            rank = fit(set(self.films) - new)
            for user, liked in self.liked.items():
                if liked & new and liked - new:
                    gains.append(ndcg(rank(user), liked & new))
        return round(float(np.mean(gains)), 4)


def upload(video_id: str, row: pd.Series) -> Record:
    fields = row.dropna().to_dict()
    people = {role: fields.pop(role).split("|") for role in ("cast", "director") if role in fields}
    tags = fields["tags"].split("|") if "tags" in fields else []
    return fields | {"video_id": video_id, "tags": tags, "people": people}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="folder with events.csv.gz and videos.csv.gz")
    parser.add_argument("--fields", nargs="*", choices=FIELDS, default=FIELDS, help="what nextreel is told")
    parser.add_argument("--embeddings", type=Path, help="an .npz file with an array for each video's id")
    args = parser.parse_args()
    films = UnseenFilms(args.data, args.fields, args.embeddings)
    ours, peer = films.score(films.nextreel), films.score(films.genre_profile)
    print(json.dumps({"ndcg": ours, "genres": peer, "best_peer": "genres", "ratio": round(ours / peer, 2)}))


if __name__ == "__main__":
    main()
