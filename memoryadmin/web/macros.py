"""What a page repeats for each row is a Jinja macro, which draws several times faster than Django's `include`.

Each of `TAGS` is a tag in every Django template. In a macro, our filters and tags are both filters.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import jinja2
from django import template
from django.utils.safestring import SafeString
from django.utils.translation import get_language, gettext, ngettext
from jinja2.ext import Extension
from markupsafe import Markup, escape

from memoryadmin.web import links, quick_tags, tags

TAGS = {
    "parts.html": ("said", "owner", "source", "expiry"),
    "lists.html": ("memory_rows", "branches"),
    "cards.html": ("card",),
}

register = template.Library()


def posts(address: str) -> Markup:
    """The attributes of a button that only posts to an address."""
    escaped = escape(address)
    return Markup(f'form="act" formaction="{escaped}" hx-post="{escaped}"')


def memories_in_words(count: int, capped: bool) -> str:
    words = ngettext("%(shown)s%(more)s memory", "%(shown)s%(more)s memories", count)
    return words % {"shown": tags.intcomma(count), "more": "+" if capped else ""}


def list_in_words(count: int) -> str:
    return ngettext("A list of %(count)s fact", "A list of %(count)s facts", count) % {"count": count}


class _Translating(Extension):
    """Spells `{{ _("Edit") }}` as a filter of a constant, which Jinja works out once, when it compiles the macro.

    Anywhere but at the start of an expression `_` is undefined, because Django would not find the text there.
    """

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"""{{ _\(("[^"]*"|'[^']*')\)""", r"{{ (\1|translated)", source)


@cache
def _environment(language: str) -> jinja2.Environment:
    """Used only while `language` is active."""
    loader = jinja2.PackageLoader("memoryadmin", "templates/macros")
    environment = jinja2.Environment(loader=loader, autoescape=True, auto_reload=False, extensions=[_Translating])
    # Trusted like the markup around it. What `format` puts into it is escaped.
    environment.filters["translated"] = lambda message: Markup(gettext(message))
    environment.filters |= quick_tags.register.filters | tags.register.filters
    environment.filters |= {one.__name__: one for one in (tags.icon, tags.opens, tags.ref)}
    environment.filters |= {one.__name__: one for one in (posts, memories_in_words, list_in_words)}
    environment.filters |= {"link": links.url, "url": lambda name, *args: links.reverse(name, args=args)}
    return environment


def _tag(file: str, name: str) -> Callable[..., SafeString]:
    def draw(*arguments: Any, **named: Any) -> SafeString:
        macros = _environment(get_language()).get_template(file).module
        return SafeString(getattr(macros, name)(*arguments, **named))

    return draw


for _file, _names in TAGS.items():
    for _name in _names:
        register.simple_tag(_tag(_file, _name), name=_name)
