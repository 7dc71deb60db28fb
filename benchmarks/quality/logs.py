"""Build a benchmark's log from a public download.

    python benchmarks/quality/logs.py movielens-small ml-latest-small/ logs/
    python benchmarks/quality/logs.py movielens-1m-half ml-1m/ logs/
    python benchmarks/quality/logs.py kuairand KuaiRand-Pure/data/ logs/

Writes events.csv.gz and videos.csv.gz to a folder that is named after the log, such as logs/kuairand.
"""

import argparse
from pathlib import Path

import pandas as pd

Tables = tuple[pd.DataFrame, pd.DataFrame]  # events, videos


def movielens(folder: Path) -> Tables:
    ids = {"userId": "user_id", "movieId": "video_id"}
    ratings, movies = (
        pd.read_csv(folder / f"{name}.csv").rename(columns=ids) for name in ("ratings", "movies")
    )
    return rated_films(ratings, movies)


def movielens_1m_half(folder: Path) -> Tables:
    """The first 2,999 viewers of MovieLens-1M."""

    def read(name: str, columns: list[str]) -> pd.DataFrame:
        return pd.read_csv(folder / name, names=columns, sep="::", engine="python", encoding="latin-1")

    ratings = read("ratings.dat", ["user_id", "video_id", "rating", "timestamp"])
    return rated_films(
        ratings[ratings["user_id"] < 3000], read("movies.dat", ["video_id", "title", "genres"])
    )


def rated_films(ratings: pd.DataFrame, movies: pd.DataFrame) -> Tables:
    """A rating stands for a play, of which a fifth was watched for each star."""
    events = ratings[["user_id", "video_id", "timestamp"]].assign(watched=ratings["rating"] / 5)
    year = pd.to_datetime(movies["title"].str.extract(r"\((\d{4})\)\s*$", expand=False), utc=True)
    tags = movies["genres"].replace("(no genres listed)", None)
    titles = movies["title"].str.strip()
    return events, movies[["video_id"]].assign(title=titles, tags=tags, published_at=unix_seconds(year))


def kuairand(folder: Path) -> Tables:
    """The main feed's plays in the second of the two standard logs."""
    log = pd.read_csv(folder / "log_standard_4_22_to_5_08_pure.csv")
    log = log[(log["tab"] == 1) & (log["duration_ms"] > 0)].drop_duplicates()
    events = log[["user_id", "video_id"]].assign(
        timestamp=log["time_ms"] / 1000,
        watched=(log["play_time_ms"] / log["duration_ms"]).clip(upper=1).round(6),
        liked=log["is_like"],
        disliked=log["is_hate"],
    )
    basic = pd.read_csv(folder / "video_features_basic_pure.csv", dtype={"tag": str})
    videos = basic[["video_id"]].assign(
        tags=basic["tag"].str.replace(",", "|"),
        duration_s=basic["video_duration"] / 1000,
        published_at=unix_seconds(pd.to_datetime(basic["upload_dt"]).dt.tz_localize("Asia/Shanghai")),
    )
    return events, videos


def unix_seconds(times: pd.Series) -> pd.Series:
    return ((times - pd.Timestamp(0, tz="UTC")) // pd.Timedelta(seconds=1)).astype("Int64")


BUILDERS = {"movielens-small": movielens, "movielens-1m-half": movielens_1m_half, "kuairand": kuairand}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=BUILDERS)
    parser.add_argument("download", type=Path, help="the folder that holds the published CSV files")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    events, videos = BUILDERS[args.name](args.download)
    if (
        args.name == "movielens-1m-half"
    ):  # its peers were tuned on the download's own order, and all its films
        events = events.sort_values("timestamp", kind="stable")
    else:
        events = events.drop_duplicates().sort_values(["timestamp", "user_id", "video_id"])
        videos = videos[videos["video_id"].isin(events["video_id"])].sort_values("video_id")
    folder = args.output / args.name
    folder.mkdir(parents=True, exist_ok=True)
    events.to_csv(folder / "events.csv.gz", index=False)
    videos.to_csv(folder / "videos.csv.gz", index=False)
    print(f"{folder}: {len(events):,} plays of {len(videos):,} videos")


if __name__ == "__main__":
    main()
