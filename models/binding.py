"""Keeps an engine in step with a catalogue."""

from .catalog import Catalog, Model
from .ranking.engine import Engine


def bind(catalog: Catalog, engine: Engine) -> None:
    """Give the engine what the catalogue holds now, and every later change."""

    def on_video(video_id: str) -> None:
        if video := catalog.listed(video_id):
            analysis = catalog.analysis(video_id)
            usable = analysis if analysis and not analysis.error else None
            engine.put_video(video, usable, catalog.visual_tags(video_id))
        else:
            engine.remove_video(video_id)

    def on_model(model: Model) -> None:
        if model.name == "ranker" or model.name in engine.sources:
            engine.install(model.name, model.blob)

    engine.store.reserve(len(catalog))
    engine.store.deleted_episodes = catalog.deleted_episodes
    for video_id in catalog.facts:
        on_video(video_id)
    for model in catalog.models.values():
        on_model(model)
    catalog.video_listeners.append(on_video)
    catalog.model_listeners.append(on_model)
