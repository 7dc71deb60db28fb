"""What was served."""

from ..models.schema.served import Served, list_id

__all__ = ["Served", "list_id"]
