"""Django's sessions in the database, read without building a query."""

from typing import Any

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from memoryadmin.models import direct

UNEXPIRED = "SELECT * FROM django_session WHERE session_key = %s AND expire_date > %s"


class SessionStore(db.SessionStore):
    """Its name salts the signature of what is stored."""

    def load(self) -> dict[str, Any]:
        for session in direct.rows(Session, UNEXPIRED, [self.session_key, timezone.now()]):
            return self.decode(session.session_data)
        return super().load()
