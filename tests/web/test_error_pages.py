from unittest import mock

import psycopg
from django.db import OperationalError
from django.test import RequestFactory
from django.utils import translation

from memoryadmin.web import errors, middleware
from tests.support import pages
from tests.support.staff import configure


def test_each_error_page_says_what_to_do_next(sign_in):
    configure()
    client = sign_in("support", enforce_csrf_checks=True, raise_request_exception=False)
    came_from = {"Referer": "http://testserver/people/", "Host": "testserver"}

    def says(response, status, words):
        assert (response.status_code, words in pages.text(response)) == (status, True)
        return {link.get_text(): link["href"] for link in pages.soup(response).select(".trouble a")}

    assert says(client.get("/audit/", headers=came_from), 403, "ask your administrator")["Go back"].endswith("/people/")
    assert "Go back" not in says(client.get("/no/", headers={"Referer": "https://example.com/"}), 404, "Try searching")
    says(client.get("/", headers=came_from | {"Host": "example.com"}), 400, "tell your administrator")
    says(client.post("/memory/pin/"), 403, "allow cookies")
    says(errors.too_many(RequestFactory().post("/")), 429, "Wait a few minutes")
    says(errors.wrong_method(RequestFactory().get("/"), "POST"), 405, "Nothing was done")

    down = OperationalError()
    down.__cause__ = psycopg.OperationalError("gone")
    with mock.patch.object(middleware.sign_in_policy, "current", side_effect=down):
        assert says(client.get("/people/?q=a"), 503, "in a minute")["Try again"] == "/people/?q=a"
    with (
        mock.patch.object(middleware.sign_in_policy, "current", side_effect=ZeroDivisionError),
        translation.override("en"),
    ):
        says(client.get("/people/", headers={"Accept-Language": "ru"}), 500, "что и когда вы делали")
