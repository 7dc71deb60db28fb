"""The demo's videos, as upload records by subject: the samples, or the user's own folder."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import av
import msgspec
from av.error import FFmpegError
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from ..importing import Tally, read_videos
from .clips import POSTER_SIZE, View, ZoomShot, film, still
from .pictures import SourcePicture

Record = dict[str, Any]
Subjects = dict[str, list[Record]]

_MOST_POSTERS = 200  # a larger folder's other cards wait for their previews


class SampleClip(Struct, forbid_unknown_fields=True):
    title: str
    picture: str
    view: View
    tags: list[str] = []
    language: str = "en"
    episode: int | None = None


class SampleShow(Struct, forbid_unknown_fields=True):
    tags: list[str]
    description: str


class SampleCatalogue(Struct):
    shows: dict[str, SampleShow]
    pictures: dict[str, SourcePicture]
    subjects: dict[str, list[SampleClip]]


def samples() -> SampleCatalogue:
    return msgspec.toml.decode(Path(__file__).with_name("samples.toml").read_bytes(), type=SampleCatalogue)


def by_subject(videos: Iterator[tuple[str, Record]]) -> Subjects:
    subjects = defaultdict(list)
    for subject, record in videos:
        subjects[subject].append(record)
    return dict(subjects)


def sample_videos(folder: Path) -> Iterator[tuple[str, Record]]:
    """Films each clip that the folder lacks."""
    catalogue = samples()
    picture = cache(lambda name: catalogue.pictures[name].load())
    for subject, members in catalogue.subjects.items():
        for place, sample in enumerate(members):
            cutaway = members[(place + 1) % len(members)]
            video_id = _id_of(sample.title)
            clip, poster = folder / f"{video_id}.mp4", folder / f"{video_id}.jpg"
            opening_s, cutaway_s, closing_s = 5 + place % 3, 2, 3 + place % 2
            if not clip.exists():
                own, side = picture(sample.picture), (-1) ** place
                still(own, sample.view).save(poster, quality=86)
                shots = [
                    ZoomShot(own, sample.view, opening_s, (1, 0.82), 0.5 * side),
                    ZoomShot(picture(cutaway.picture), cutaway.view, cutaway_s, (0.9, 0.84), -side),
                    ZoomShot(own, sample.view, closing_s, (0.62, 0.74), -0.4 * side),
                ]
                film(shots, clip)
            credits = dict.fromkeys(catalogue.pictures[each.picture].credit for each in (sample, cutaway))
            made = clip.stat().st_mtime
            record = {
                "video_id": video_id,
                "title": sample.title,
                "description": f"A sample clip, cropped and animated from: {'; '.join(credits)}.",
                "tags": sample.tags,
                "language": sample.language,
                "owner_id": f"{subject}-channel",
                "duration_s": opening_s + cutaway_s + closing_s,
                "uri": str(clip),
                "attributes": {"poster": str(poster)},
                "published_at": made - 86400 * (len(members) - place),
                "updated_at": made,  # so that a later start changes nothing
            }
            if sample.episode:
                show, _, title = sample.title.partition(": ")
                record |= {"title": title, "series_id": _id_of(show), "season": 1, "episode": sample.episode}
            yield subject, record


def sample_shows(subjects: Subjects) -> list[Record]:
    """The records of the shows that have episodes here. Each has its first episode's poster."""
    firsts = {video.get("series_id"): video for videos in subjects.values() for video in reversed(videos)}
    return [
        {"video_id": _id_of(title), "asset_type": "series", "title": title, **msgspec.structs.asdict(show)}
        | {name: first[name] for name in ("owner_id", "attributes", "updated_at")}
        for title, show in samples().shows.items()
        if (first := firsts.get(_id_of(title)))
    ]


def _id_of(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())


def own_videos(source: Path, posters: Path) -> Iterator[tuple[str, Record]]:
    """A video's subject is its folder or, at the top, the first word of its name."""
    for number, record in enumerate(read_videos(source, Tally())):
        folder, _, name = record["video_id"].rpartition("/")
        title = re.sub(r"[\s_]+", " ", name).strip()
        record["title"] = title[:1].upper() + title[1:]
        poster = posters / f"{xxh3_64_hexdigest(f'{record}'.encode())}.jpg"
        if number < _MOST_POSTERS and not poster.exists():
            # The analyzer will say what is wrong with a file that gives no frame.
            with contextlib.suppress(FFmpegError, IndexError, StopIteration):
                _save_frame(record["uri"], poster)
        if poster.exists():
            record["attributes"] = {"poster": str(poster)}
        yield folder or re.split(r"[\W\d]", title)[0].lower(), record


def _save_frame(path: str, poster: Path) -> None:
    with av.open(path, options={"protocol_whitelist": "file"}) as file:
        stream = file.streams.video[0]
        file.seek((file.duration or 0) // 3)
        frame = next(file.decode(stream))
        image = frame.to_image().rotate(frame.rotation, expand=True)
    image.thumbnail(POSTER_SIZE)
    image.save(poster, quality=86)
