import asyncio
from types import SimpleNamespace

import numpy as np

from nextreel.models.catalog import Analysed, Catalog
from nextreel.models.schema.videos import Analysis, convert_video
from nextreel.services.api.serving.tag_map import TagMapCache


def test_the_map_is_drawn_from_the_few_analysed_videos_of_a_large_catalogue():
    catalog, random = Catalog(), np.random.default_rng(0)
    for n in range(9000):
        catalog.upload(convert_video({"video_id": n, "uri": f"/{n}.mp4", "tags": [f"tag {n % 3}"]}, 1), 1)
    for video_id in map(str, range(1, 25, 4)):  # none is among every fourth video from the first
        analysis = Analysis(f"/{video_id}.mp4", "pixels", features=random.random(41, np.float32).tobytes())
        catalog.apply(Analysed(video_id, (2, 2, 0), catalog.upload_version(video_id), analysis))
    engine = SimpleNamespace(videos=[catalog.video(str(n)) for n in range(9000)])
    places = asyncio.run(TagMapCache(SimpleNamespace(catalog=catalog, engine=engine)).places())
    assert {place.tag: place.videos for place in places} == {"tag 0": 2, "tag 1": 2, "tag 2": 2}
