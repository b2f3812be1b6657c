"""The sentences that go with a proposal."""

from collections.abc import Iterable, Iterator, Sequence

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.patterns import PERSON
from memoryadmin.rules.proposal.layouts import Draft, Plan
from memoryadmin.rules.proposal.places import CERTAIN, Place, Verdict, Where
from memoryadmin.rules.proposal.spelling import Spelling, are_counters, spelling_of
from memoryadmin.rules.proposal.words import Role

_MAX_NAMED = 8


def reason(draft: Draft) -> str:
    place = draft.verdict.place
    if place is None:
        if draft.fallback:
            return _("No person was found in these memories.")
        return _("The name or the contents suggest material that everybody shares.")
    details = {"place": _describe(place)}
    if place.confirmed:
        return _("The person is in %(place)s: the same ids name people elsewhere in the database.") % details
    if place.where is Where.FIELD:
        return _("The person is in %(place)s, to judge by its name.") % details
    return _("The person is in %(place)s, to judge by its spelling and the labels around it.") % details


def notes(verdicts: Sequence[Verdict], plan: Plan, unassigned: Sequence[str]) -> Iterator[str]:
    if plan.misread:
        yield _("No layout can tell %(trees)s from the namespaces around it. Check its owners in the preview.") % {
            "trees": _some(verdict.shape.name for verdict in plan.misread)
        }
    doubts = dict.fromkeys(filter(None, map(_doubt, verdicts)))
    yield from list(doubts)[: 2 * _MAX_NAMED]
    if len(doubts) > 2 * _MAX_NAMED:
        yield _("There are more close calls than are listed here. Check every layout in the preview.")
    guessed = [verdict.shape.name for verdict in verdicts if verdict.sure and _by_position(verdict.place)]
    if guessed:
        yield _("Nothing confirms that the ids in %(trees)s name people, and not assistants or teams. Check them.") % {
            "trees": _some(guessed)
        }
    doubtful = [draft for draft in plan.drafts if draft.layout.shared and _may_be_owned(draft)]
    if doubtful:
        yield _(
            "No person was found in %(trees)s, so it is proposed as shared. "
            "Check that it is: shared memories are never erased with anyone."
        ) % {"trees": _some(draft.layout.namespace for draft in doubtful)}
    if unassigned:
        yield _("No person was found in %(trees)s. These memories stay unassigned until a layout covers them.") % {
            "trees": _some(unassigned)
        }


def _by_position(place: Place | None) -> bool:
    return place is not None and place.where is not Where.FIELD and place.points < CERTAIN


def _may_be_owned(draft: Draft) -> bool:
    return draft.fallback or draft.verdict.has_ids or Role.SHARED not in draft.verdict.shape.roles


def _doubt(verdict: Verdict) -> str | None:
    place = verdict.place
    if place is None:
        return None
    details = {"tree": verdict.shape.name, "place": _describe(place)}
    if verdict.contested and verdict.rival:
        return _("Close call in %(tree)s: the person was taken from %(place)s, but could be in %(other)s.") % (
            details | {"other": _describe(verdict.rival)}
        )
    if not verdict.sure:
        return _("Close call in %(tree)s: check that %(place)s names people, and not teams or topics.") % details
    if place.template != PERSON and are_counters(place.ids):
        return _("Close call in %(tree)s: check that the numbers in %(template)s are the people's own ids.") % (
            details | {"template": place.template}
        )
    words = [text for text in place.ids if text.isalpha() and spelling_of(text) in (Spelling.WORD, Spelling.TOPIC)]
    if words and 3 * len(words) <= sum(not text.isalpha() for text in place.ids):
        return _("Close call in %(tree)s: %(ids)s is spelt unlike the other ids, and may not be a person.") % (
            details | {"ids": _some(sorted(words))}
        )
    return None


def _describe(place: Place) -> str:
    if place.where is Where.LABEL:
        return _("label %(number)d of the namespace") % {"number": place.index + 1}
    return _("the key") if place.where is Where.KEY else _("the field %(name)s") % {"name": place.field}


def _some(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    listed = ", ".join(unique[:_MAX_NAMED])
    if len(unique) <= _MAX_NAMED:
        return listed
    return _("%(names)s and %(count)d more") % {"names": listed, "count": len(unique) - _MAX_NAMED}
