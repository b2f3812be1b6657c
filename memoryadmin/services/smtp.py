"""Handing one e-mail to the configured server."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr

from django.utils.translation import gettext as _

from memoryadmin.errors import SetupError
from memoryadmin.rules.mail_server import Mail, Server

TIMEOUT_SECONDS = 10


class NotSent(SetupError):
    """The server could not be reached, or refused."""


class RecipientRefused(NotSent):
    """Mail to other addresses may still go."""


def send(mail: Mail, recipient: str, subject: str, text: str) -> None:
    domain = parseaddr(mail.sender)[1].rpartition("@")[2]
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = mail.sender, recipient, subject
    message["Date"], message["Message-ID"] = formatdate(usegmt=True), make_msgid(domain=domain)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text, cte="quoted-printable")
    try:
        _hand_over(mail.server, message, domain)
    except smtplib.SMTPRecipientsRefused:
        raise RecipientRefused(_("The mail server refused %(address)s.") % {"address": recipient}) from None
    except OSError as error:
        raise NotSent(_explain(error)) from None


def _hand_over(server: Server, message: EmailMessage, domain: str) -> None:
    context = None if server.tls == "off" else ssl.create_default_context(cafile=server.ca_file or None)
    connection = (
        smtplib.SMTP_SSL(server.host, server.port, domain, timeout=TIMEOUT_SECONDS, context=context)
        if server.tls == "on"
        else smtplib.SMTP(server.host, server.port, domain, timeout=TIMEOUT_SECONDS)
    )
    with closing(connection):
        if server.tls == "starttls":
            connection.starttls(context=context)
        if server.user:
            connection.login(server.user, server.password)
        connection.send_message(message)
        # The message is accepted by now, and must not be sent again for a failed goodbye.
        with suppress(OSError):
            connection.quit()


def _explain(error: OSError) -> str:
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return _("The mail server did not accept the user and password.")
    if isinstance(error, smtplib.SMTPResponseException):
        said = error.smtp_error.decode(errors="replace") if isinstance(error.smtp_error, bytes) else error.smtp_error
        answer = f"{error.smtp_code} {' '.join(said.replace(chr(0), ' ').split())[:200]}"
        return _("The mail server answered: %(answer)s") % {"answer": answer}
    return _("The connection to the mail server failed: %(cause)s") % {"cause": error.strerror or error}
