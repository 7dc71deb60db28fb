"""The encoded plays before a viewer's newest, kept so that a new play does not encode them all again."""

import msgspec
from msgspec import Raw, Struct

from ..schema.interactions import SEQUENCE_FACTS, pack_facts
from .plays import Play

_encode = msgspec.msgpack.Encoder().encode
_ARRAY = b"\xdc"  # in MessagePack, before two bytes of length and the members
_FACTS_BYTES = SEQUENCE_FACTS.itemsize


class EarlierPlays(Struct, gc=False):
    """Each field covers the first so many plays, and grows on demand. Drop it when one of them changes."""

    facts: bytes = b""
    forms: bytes = b""
    sizes: tuple[int, ...] = ()  # of the forms
    stamps: int = 0  # the sum over the plays that have a form

    def sequence_facts(self, plays: list[Play], count: int) -> bytes:
        """`UserSequence.facts` for the first plays."""
        held = len(self.facts) // _FACTS_BYTES
        facts = self.facts + b"".join([pack_facts(p.latest, p.watched, p.rating) for p in plays[held:count]])
        if count > held:
            self.facts = facts[: (len(plays) - 1) * _FACTS_BYTES]
        return facts[: count * _FACTS_BYTES]

    def close(self, plays: list[Play]) -> None:
        """Pack the plays before the newest that have no form yet, and keep their forms."""
        if added := plays[len(self.sizes) : -1]:
            for play in added:
                play.close()
            forms = [_encode(play.stored_form()) for play in added]
            self.forms, self.sizes = self.forms + b"".join(forms), (*self.sizes, *map(len, forms))
            self.stamps += sum([play.stamp for play in added])

    def stored_forms(self, plays: list[Play]) -> Raw:
        """The list of these plays, encoded."""
        rest = b"".join([_encode(play.stored_form()) for play in plays[len(self.sizes) :]])
        return Raw(_ARRAY + len(plays).to_bytes(2) + self.forms + rest)

    def drop_oldest(self, play: Play) -> None:
        self.facts = self.facts[_FACTS_BYTES:]
        if self.sizes:
            self.forms, self.sizes = self.forms[self.sizes[0] :], self.sizes[1:]
            self.stamps -= play.stamp
