"""After one play of a film, how many of the next ten share its genre? For each genre's most played films.

python benchmarks/calibration.py logs/movielens-small [--titles]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from nextreel.models import Recommender

GENRES, FILMS = ("Children", "Horror", "Documentary", "Western", "Film-Noir"), 20


def report(recommender: Recommender, videos: pd.DataFrame, events: pd.DataFrame, titles: bool) -> None:
    videos, now = videos.set_index("video_id"), float(events["timestamp"].max())
    most_played = videos.loc[events["video_id"].value_counts().index]
    for genre in GENRES:
        of_genre = most_played[most_played["tags"].map(lambda tags, genre=genre: genre in tags)]
        for ask in (recommender.recommend, recommender.up_next):
            counts = []
            for film in of_genre.index[:FILMS]:
                viewer = f"{genre} {ask.__name__} {film}"
                recommender.observe([{"user_id": viewer, "video_id": film, "watched": 1, "timestamp": now}])
                shown = videos.loc[[item.video_id for item in ask(viewer, now=now + 60)]]
                counts.append(sum(genre in tags for tags in shown["tags"]))
                if titles and len(counts) <= 2 and ask == recommender.recommend:
                    print(f"  {videos['title'][film]}: {'; '.join(shown['title'])}")
            print(f"{genre}, {ask.__name__}: mean {np.mean(counts):.1f}, least {min(counts)}")


def load(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    ids = {"user_id": str, "video_id": str}
    videos = pd.read_csv(folder / "videos.csv.gz", dtype=ids)
    videos["tags"] = videos["tags"].fillna("").map(lambda tags: tags.split("|") if tags else [])
    return videos[["video_id", "title", "tags", "published_at"]], pd.read_csv(
        folder / "events.csv.gz", dtype=ids
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log", type=Path)
    parser.add_argument("--titles", action="store_true", help="print some of the lists")
    args = parser.parse_args()
    (videos, events), recommender = load(args.log), Recommender()
    recommender.add_videos(
        {key: value for key, value in row.items() if value == value} for row in videos.to_dict("records")
    )
    recommender.observe(events[["user_id", "video_id", "timestamp", "watched"]].to_dict("records"))
    report(recommender, videos, events, args.titles)


if __name__ == "__main__":
    main()
