"""Our own words that are stored or signed in English, as a page shows them in the reader's language.

Receipts outlive releases, so a wording stays here after the service that wrote it has changed.
"""

import re

from django.utils.translation import gettext_noop, ngettext

from memoryadmin import i18n

# No account can have a name with a space.
ACTORS = (
    gettext_noop("command line"),
    gettext_noop("background worker"),
    gettext_noop("retention policy"),
    gettext_noop("the customer"),
    gettext_noop("the agent"),
    gettext_noop("token %(id)d (%(name)s)"),
)
MASKED_CONTACT = gettext_noop("[another person's contact]")
SENTENCES = (
    gettext_noop("Unassigned conversations (%(count)d at the last count) that do not name them, or are encrypted."),
    gettext_noop("Mentions in other people's conversations."),
    gettext_noop("Conversations in another schema (%(names)s); see [threads] schema."),
    gettext_noop("Your application's own tables, such as %(names)s."),
    gettext_noop("Mentions in other people's data that is held or restricted."),
    gettext_noop("Mentions by name alone, other than in relations."),
    gettext_noop("Exports that were downloaded. We keep no copy of an export."),
    gettext_noop(
        "Backups, replicas' logs, and PostgreSQL's write-ahead log and dead rows, until they are overwritten."
    ),
    gettext_noop("Whatever lies outside the namespaces that this erasure is limited to."),
    gettext_noop("Conversations that are not theirs alone, data that is set aside, and your application's own tables."),
    gettext_noop("Only some namespaces were searched. Mentions elsewhere, and shared conversations, may remain."),
    gettext_noop("Samples in PostgreSQL's statistics of the agents' tables, until those are next analysed."),
    gettext_noop("Traces, and whatever the model provider keeps."),
    gettext_noop("The person's other memories, and their conversations, which may hold the same words."),
    gettext_noop("Their ids and contacts were removed; the other words stay."),
    gettext_noop("They may hold what a returning customer said, and await a decision."),
    gettext_noop("Kept by the decision made at the original erasure."),
    gettext_noop("From the customer's page"),
    gettext_noop("Request %(id)d"),
    gettext_noop("An unexpected error. The worker's log has the details."),
    gettext_noop("The agent kept these rows locked, so this step changed nothing. Try again in a moment."),
    gettext_noop("The database took too long to answer. Try again, or narrow the filters."),
    gettext_noop("The embedder failed (%(cause)s), so nothing was done. Try again, or check MEMORYADMIN_EMBEDDINGS."),
    gettext_noop("The mail server refused %(address)s."),
    gettext_noop("The mail server did not accept the user and password."),
    gettext_noop("The mail server answered: %(answer)s"),
    gettext_noop("The connection to the mail server failed: %(cause)s"),
)
_UNASSIGNED = re.compile(r"(\d{1,18}) unassigned memor(?:y|ies), searched only for their ids and contacts\.")


def actor(name: str | None) -> str:
    return i18n.retold(name or "", ACTORS)


def sentence(text: str) -> str:
    """Any other text, such as a reason that somebody typed, stays as it is."""
    if found := _UNASSIGNED.fullmatch(text):
        count = int(found[1])
        return ngettext(
            "%(count)d unassigned memory, searched only for their ids and contacts.",
            "%(count)d unassigned memories, searched only for their ids and contacts.",
            count,
        ) % {"count": count}
    return i18n.retold(text, SENTENCES)
