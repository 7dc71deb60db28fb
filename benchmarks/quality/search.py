"""How often search finds a film of movielens-small by its title, as typed and with one typo.

python -m benchmarks.quality.search FOLDER
"""

import argparse
import random
import re
import string
from pathlib import Path

import pandas as pd

from nextreel.models import Recommender

_TITLES = 2000
_ARTICLE = re.compile(r"^(the|an?) |, (the|an?|le|la|les|l'|il|el|der|die|das)$")


def typed(title: str) -> str:
    """In lower case, without its year, its other names or its article."""
    return _ARTICLE.sub("", re.sub(r"\s+\(.*", "", title).strip().lower())


def with_typo(text: str, chance: random.Random) -> str:
    """One character is dropped, added, replaced, or swapped with the next."""
    at, letter = chance.randrange(len(text)), chance.choice(string.ascii_lowercase)
    before, one, after = text[:at], text[at], text[at + 1 :]
    return before + chance.choice([after, letter + one + after, letter + after, after[:1] + one + after[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="with videos.csv.gz and events.csv.gz")
    folder = parser.parse_args().folder
    videos, events = (pd.read_csv(folder / f"{name}.csv.gz") for name in ("videos", "events"))
    recommender = Recommender()
    recommender.add_videos(videos.assign(tags=videos.tags.str.split("|")))
    recommender.observe(events)
    titles = {
        str(video_id): typed(title) for video_id, title in zip(videos.video_id, videos.title, strict=True)
    }

    def finds(text: str, title: str, k: int) -> bool:
        return title in [titles[item.video_id] for item in recommender.search(text, k=k)]

    wanted = [titles[str(video_id)] for video_id in events.video_id.value_counts().index[:_TITLES]]
    chance = random.Random(0)
    first = sum(finds(title, title, 1) for title in wanted) / len(wanted)
    near = sum(finds(with_typo(title, chance), title, 5) for title in wanted) / len(wanted)
    print(f"First, as typed: {first:.1%}. In the first five, with one typo: {near:.1%}.")
    recommender.learner.close()


if __name__ == "__main__":
    main()
