"""Reading pages and filling in their forms, as a browser without JavaScript would."""

import html
import re

from bs4 import BeautifulSoup
from django.urls import get_resolver, reverse


def address(name):
    """Of a route, with its arguments made up."""
    [route] = (route for route in get_resolver().url_patterns if getattr(route, "name", "") == name)
    return reverse(name, args=["u" if name == "person" else 1] * len(route.pattern.converters))


def soup(response):
    """Without the contents of templates, which a browser neither shows nor submits."""
    page = BeautifulSoup(response.content, "html.parser")
    for template in page.find_all("template"):
        template.clear()
    return page


def link_targets(response):
    """Many times faster than `soup`, for following hundreds of pages."""
    return [html.unescape(target) for target in re.findall(r'<a\s[^>]*?(?<=\s)href="([^"]*)"', response.text)]


def text(response, selector="main"):
    return " ".join(" ".join(element.get_text() for element in soup(response).select(selector)).split())


def link(response, label, within=""):
    """The first link with this label, inside the fact whose text holds `within`."""
    scopes = (
        [fact for fact in soup(response).select(".fact") if within in fact.get_text()] if within else [soup(response)]
    )
    return next(a["href"] for scope in scopes for a in scope.select("a") if a.get_text().strip() == label)


def fields(response):
    """The fields of the page's main form by label, or by name where there is none."""
    form = soup(response).select_one("main form[method=post]")
    labels = {label.get("for"): label.get_text().strip() for label in form.select("label")}
    found = {}
    for field in form.select("input[name], textarea[name], select[name]"):
        if field.name == "select":
            value = (field.select_one("option[selected]") or field.select_one("option"))["value"]
        elif field.name == "textarea":
            value = field.get_text().removeprefix("\n").replace("\n", "\r\n")
        elif field.get("type") in ("checkbox", "radio") and not field.has_attr("checked"):
            continue
        else:
            value = field.get("value", "on" if field.get("type") == "checkbox" else "")
        found[labels.get(field.get("id", "-"), field["name"])] = (field["name"], value)
    return found


def submit(client, response, changes=(), **by_name):
    present = fields(response)
    data = dict(present.values()) | {present[label][0]: value for label, value in dict(changes).items()} | by_name
    action = soup(response).select_one("main form[method=post]").get("action") or response.wsgi_request.get_full_path()
    return client.post(action, data)


def every_page(read):
    """The items of a service's list. `read` takes a cursor."""
    found = [read("")]
    while found[-1].next_cursor:
        found.append(read(found[-1].next_cursor))
    return [item for page in found for item in page.items]
