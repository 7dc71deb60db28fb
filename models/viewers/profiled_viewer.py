"""What the ranking is told of a viewer: their sequence, and the tag profile that is kept in step with it."""

from functools import reduce

from ..catalog import NO_FACTS
from ..schema.interactions import UserSequence, pack_facts
from ..schema.ratings import NEUTRAL
from .plays import Play
from .profile import ALPHA, Profile, one_spelling, pack_profile, step_size, stepped, strongest, unpack_profile
from .viewer_fields import MAX_PLAYS, NO_CHOICES, ViewerFields

SHORT_HISTORY = 8  # plays, whose profile takes longer to store than to work out
_TAGS_IN_AN_INTERACTION = 32
_SAID_IN_A_SEQUENCE = 100  # the latest videos that were declined, and that were saved


class ProfiledViewer(ViewerFields):
    __slots__ = ()

    def sequence(self) -> UserSequence:
        """For a lookup."""
        sequence = self.sequence_before(len(self.plays))
        if self.plays:
            newest, rating = self.plays[-1], self.plays[-1].rating
            if rating < NEUTRAL and newest.playing and not newest.opinion:  # it has begun, and is no skip yet
                facts = pack_facts(newest.latest, newest.watched, rating := NEUTRAL)
                sequence.facts = sequence.facts[: -len(facts)] + facts
            tags = self._facts.get(newest.video_id, NO_FACTS).tags
            sequence.tags = stepped(self._past_profile(), tags, rating, newest.duration_s)
        sequence.older = bytes(self.older)
        if (choices := self.choices) is not NO_CHOICES:
            sequence.declined = tuple(
                each.video_id for each in choices.not_interested()[:_SAID_IN_A_SEQUENCE]
            )
            sequence.saved = tuple(choices.saved()[:_SAID_IN_A_SEQUENCE])
        return sequence

    def sequence_before(self, at: int) -> UserSequence:
        """For an interaction: the plays before this index, without their tags."""
        plays = self.plays[:at]
        offsets = [play.utc_offset_min for play in self.plays[-8:] if play.utc_offset_min is not None]
        if self._earlier:
            facts = self._earlier.sequence_facts(self.plays, at)
        else:
            facts = b"".join([pack_facts(play.latest, play.watched, play.rating) for play in plays])
        sequence = UserSequence(
            [play.video_id for play in plays],
            facts,
            self.length - (len(self.plays) - at),
            offsets[-1] if offsets else 0,
            self.language,
        )
        if self.choices.stated:
            sequence.interests = tuple(self.choices.setting("interests") or ())
        return sequence

    def profile_before(self, at: int) -> bytes:
        """`Interaction.profile` for the plays before this index. It is at hand only for the newest."""
        if not at or at < len(self.plays) - 1:
            return b""
        profile = self._past_profile()
        profile = self._stepped(profile, self.plays[-1]) if at == len(self.plays) else profile
        return pack_profile(strongest(profile, _TAGS_IN_AN_INTERACTION))

    def tags(self) -> Profile:
        """The moving average, without IDF, strongest first."""
        return one_spelling(self._stepped(self._past_profile(), self.plays[-1])) if self.plays else {}

    @property
    def lacks_profile(self) -> bool:
        return not self._profile and len(self.plays) > SHORT_HISTORY

    def step_profile(self) -> None:
        """Call it when a new play has come after the newest."""
        if self._profile:
            self._profile = self._stepped(self._past_profile(), self.plays[-2])
        elif self.lacks_profile:
            self._past_profile()

    def take_oldest(self, late: Play | None) -> Play:
        """It goes into the base profile, which matters only while most of the plays after it are clips."""
        retired = self.plays.pop(0)
        if self._earlier:
            self._earlier.drop_oldest(retired)
        if retired is not late and (self._base or step_size(self.plays[-1].duration_s) < ALPHA):
            if sum([step_size(play.duration_s) for play in self.plays]) > ALPHA * MAX_PLAYS / 2:
                self._base = b""
            else:
                self._base = self._stepped(self._base_profile(), retired)
        return retired

    def stamps(self) -> int:
        """A checksum of the catalogue's facts that the profile rests on."""
        stamps, count = (self._earlier.stamps, len(self._earlier.sizes)) if self._earlier else (0, 0)
        return stamps + sum([play.stamp for play in self.plays[count:-1]])

    def _past_profile(self) -> Profile:
        if not self._profile:
            self._profile = reduce(self._stepped, self.plays[:-1], self._base_profile())
        elif isinstance(self._profile, bytes):
            self._profile = unpack_profile(self._profile)
        return self._profile

    def _base_profile(self) -> Profile:
        if isinstance(self._base, bytes):
            return unpack_profile(self._base) if self._base else {}
        return self._base

    def _stepped(self, profile: Profile, play: Play) -> Profile:
        return stepped(profile, self._facts.get(play.video_id, NO_FACTS).tags, play.rating, play.duration_s)
