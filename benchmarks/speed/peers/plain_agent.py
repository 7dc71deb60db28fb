"""A peer: a stock Faust agent that makes one Redis update for each event."""

import os
import tempfile

import faust
from redis.asyncio import Redis

topic = os.environ["TOPIC"]
app = faust.App(
    topic,
    broker=f"kafka://{os.environ['NEXTREEL_KAFKA_BROKERS']}",
    datadir=tempfile.mkdtemp(dir=os.environ["NEXTREEL_DATA_DIR"]),
    web_enabled=False,
    topic_allow_declare=False,
    topic_disable_leader=True,
)
redis = Redis.from_url(os.environ["NEXTREEL_REDIS_URL"])


@app.agent(app.topic(topic))
async def store(events: faust.Stream) -> None:
    async for event in events:
        await redis.hset(f"plain:{event['user_id']}", event["video_id"], event.get("position_s", 0))


if __name__ == "__main__":
    app.main()
