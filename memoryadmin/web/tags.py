"""Template tags and filters, built in to every template."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cache
from html import escape
from typing import Any
from urllib.parse import urlencode

from django import template
from django.contrib.humanize.templatetags import humanize
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from memoryadmin.rules import facts, masking, search, values
from memoryadmin.rules.facts import Fact
from memoryadmin.services import revise
from memoryadmin.services.attachment import Examined
from memoryadmin.services.paging import Estimate, Page
from memoryadmin.web import links, moments, review_words, stored_words, words

register = template.Library()

register.simple_tag(links.url, name="link")
register.filter("person_url", links.person)
register.filter("memory_url", links.memory)
register.filter("conversation_url", links.conversation)
register.filter("address_query", links.address_query)
register.filter("masked", masking.masked)
register.filter("ref_query", links.ref_query)
register.filter("is_generated", search.is_generated)
register.filter("word", words.word)
register.filter("count_name", words.count_name)
register.filter(review_words.rule_name)
register.filter(review_words.act_name)
register.filter(review_words.consequence)
register.filter(review_words.in_words)
register.filter("stored", stored_words.sentence)
register.filter(stored_words.actor)
register.filter(moments.day)
register.filter(moments.long_day)
register.filter(moments.own_day)
register.filter(moments.minute)
register.filter(moments.exactly)


@register.simple_tag
def icon(name: str) -> SafeString:
    return _icon(name)


@cache
def _icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.simple_tag
def ref(examined: Examined, fact: Fact | None = None) -> str:
    """The query that names a fact, or the whole memory, as it is now."""
    return links.ref_query(revise.ref_to(examined, fact))


@register.simple_tag
def opens(name: str, *arguments: object, query: str = "") -> SafeString:
    """The attributes of a link that opens in the dialog, or as a page when followed."""
    href = escape(links.reverse(name, args=arguments) + (f"?{query}" if query else ""))
    return SafeString(f'href="{href}" hx-get="{href}" hx-target="#dialog"')


@register.simple_tag
def query(**parameters: object) -> str:
    return urlencode(parameters)


@register.filter
def when(moment: datetime | None) -> str:
    """Relative, with the exact time on hover."""
    if not moment or moment.timestamp() == 0:
        return _("unknown")
    text = moments.relative(moment, timezone.now())
    return SafeString(
        f'<time datetime="{moment.isoformat()}" title="{escape(moments.exactly(moment))}">{escape(text)}</time>'
    )


@register.filter
def intcomma(number: Any) -> str:
    """Django's, but an estimate is marked wherever it is shown."""
    if type(number) is int and 0 <= number < 1000:
        return str(number)
    return ("≈\N{NO-BREAK SPACE}" if isinstance(number, Estimate) else "") + str(humanize.intcomma(number))


@register.filter
def wording(fact: Fact) -> str:
    if isinstance(fact.value, bool):
        return _("yes") if fact.value else _("no")
    return fact.text


@register.filter
def numbered(number: int) -> str:
    return _("#%(number)s") % {"number": number}


@register.filter
def just_before(moment: datetime) -> str:
    return timezone.localtime(moment - timedelta(microseconds=1)).isoformat()


@register.filter
def has_passed(moment: datetime | None) -> bool:
    return bool(moment and moment <= timezone.now())


@register.filter
def as_json(value: values.Json) -> str:
    return values.dumps(value, indent=2)


@register.filter
def as_text(value: values.Json) -> str:
    return values.as_text(value)


@register.filter
def readable(value: values.Json) -> str:
    return facts.readable(value)


@register.filter
def pairs(mapping: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """For one that may have the key `items`, which a template would take for the method."""
    return list(mapping.items())


@register.filter
def initials(name: str) -> str:
    return "".join(word[0] for word in name.split()[:2]).upper() or "·"


@register.filter
def labels(prefix: str) -> str:
    return prefix.replace(".", " / ")


@register.simple_tag(takes_context=True)
def page_links(context: template.RequestContext, page: Page[object], name: str) -> dict[str, str]:
    """This URL with the cursor called `name` dropped and moved on, where there is such a page."""
    query = context.request.GET.copy()
    moved = query.pop(name, None)
    first = f"?{query.urlencode()}"
    query[name] = page.next_cursor
    return {"first": first if moved else "", "next": f"?{query.urlencode()}" if page.next_cursor else ""}
