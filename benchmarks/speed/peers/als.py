"""A peer: `implicit`'s ALS behind Litestar on uvicorn. Its viewers are in memory, so it reads no Redis."""

import sys

import numpy as np
import uvicorn
from implicit.als import AlternatingLeastSquares
from litestar import Litestar, get
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

threadpool_limits(1)  # more threads only spin
log = np.load(sys.argv[1])
plays = csr_matrix((1 + 4 * log["watched"].astype(np.float32), (log["viewer"], log["video"])))
model = AlternatingLeastSquares(factors=64, iterations=1, num_threads=1)  # more would not change its speed
model.fit(plays, show_progress=False)


@get("/v1/users/{viewer:int}/recommendations")
async def recommendations(viewer: int) -> dict:
    videos, scores = model.recommend(viewer, plays[viewer], N=10, recalculate_user=True)
    pairs = zip(videos.tolist(), scores.tolist(), strict=True)
    return {"items": [{"video_id": f"video-{video}", "score": score} for video, score in pairs]}


uvicorn.run(Litestar([recommendations], logging_config=None), port=int(sys.argv[2]), access_log=False)
