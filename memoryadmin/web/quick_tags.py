"""Some of Django's own tags and filters, with a shortcut for their usual case. A list uses them thousands of times."""

import re
from typing import Any

from django import template
from django.template import defaultfilters, defaulttags
from django.template.base import Node, Parser, Token
from django.templatetags import i18n
from django.templatetags.static import do_static
from django.utils import translation

ONLY_LITERALS = re.compile(r"""("[^"]*"|'[^']*')( context ("[^"]*"|'[^']*'))?""")
# Each is one character on the screen, and no two of them make one.
PLAIN_LETTERS = re.compile(r"[\0-\u02ff\u0400-\u045f\u2010-\u2027№]*")

register = template.Library()


class Constant(Node):
    """A tag that gives the same text each time in one language."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.rendered: dict[tuple[str | None, bool], str] = {}

    def render(self, context: Any) -> str:
        if (key := (translation.get_language(), context.autoescape)) not in self.rendered:
            self.rendered[key] = self.node.render(context)
        return self.rendered[key]


@register.tag
def translate(parser: Parser, token: Token) -> Node:
    return _constant_if_it_is(i18n.do_translate(parser, token), token)


@register.tag
def url(parser: Parser, token: Token) -> Node:
    return _constant_if_it_is(defaulttags.url(parser, token), token)


@register.tag
def static(parser: Parser, token: Token) -> Node:
    return _constant_if_it_is(do_static(parser, token), token)


@register.filter(is_safe=True)
def truncatechars(text: Any, length: Any) -> str:
    if isinstance(text, str) and isinstance(length, int):
        if len(text) <= length:
            return text
        if length > 0 and PLAIN_LETTERS.fullmatch(text, 0, length + 2):
            return f"{text[: length - 1]}…"
    return str(defaultfilters.truncatechars(text, length))


def _constant_if_it_is(node: Node, token: Token) -> Node:
    _name, *arguments = token.split_contents()
    return Constant(node) if ONLY_LITERALS.fullmatch(" ".join(arguments)) else node
