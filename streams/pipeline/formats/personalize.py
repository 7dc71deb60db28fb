"""The bodies of Amazon Personalize's `PutEvents` calls."""

from ....models.schema.fields import BadRecord
from .mapping import MappedInput, Meaning
from .source import Fields, nested_object

_FIELDS = {
    "user_id": "userId",
    "anonymous_id": "sessionId",  # a visit to the site, not one play
    "video_id": "itemId",
    "type": "eventType",
    "watched": "eventValue",
    "timestamp": "sentAt",
    "recommendation_id": "recommendationId",
}
_TYPES: dict[str, Meaning] = {  # pyright: ignore[reportInvalidTypeForm]
    "Watch": "summary",
    "watch": "summary",
    "Click": "click",
    "click": "click",
    "impression": "impression",
    "*": "skip",
}


class PersonalizeInput(MappedInput):
    each: str | None = "eventList"

    def __post_init__(self) -> None:
        self.fields, self.types = _FIELDS | self.fields, _TYPES | self.types
        super().__post_init__()

    def _parts(self, record: Fields) -> list[Fields]:
        parts = []
        for event in super()._parts(record):
            # Older SDKs and Amplify put `itemId` and `eventValue` into `properties`.
            properties = event["properties"] = nested_object(event.get("properties"), "properties")
            event |= {
                key: properties.get(key) for key in ("itemId", "eventValue") if event.get(key) in (None, "")
            }
            shown = event.get("impression") or []
            if type(shown) is not list:
                raise BadRecord("`impression` is not a list")
            parts.append(event)
            parts += (
                event | {"eventType": "impression", "itemId": item}
                for item in shown
                if item != event["itemId"]
            )
        return parts
