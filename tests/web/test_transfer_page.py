from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support import pages
from tests.support.queue import CARD
from tests.support.staff import configure
from tests.support.transfer import line

PAGE = "/settings/transfer/"


def test_preview_confirm_and_download(agent, sign_in):
    def send(text, **fields):
        upload = SimpleUploadedFile("memories.jsonl", text.encode())
        return client.post(PAGE, {"file": upload, "on_conflict": "fail", "on_finding": "keep", **fields})

    client, text = sign_in("admin"), line("u.facts", "k", f"<b>Card</b> {CARD}")
    assert "not confirmed yet, so nobody knows" in pages.text(send(text))
    configure()
    assert "10 MB" in pages.text(client.get(PAGE))
    assert "not valid JSON" in pages.text(send(text + "{"))
    assert "larger than 10 MB" in pages.text(send((" " * 2**20 + "\n") * 11))
    preview = send(text)
    assert "<b>Card</b> ••••••" in pages.text(preview)
    seal = pages.soup(preview).select_one("[name=confirmed]")["value"]
    assert "changed since the preview" in pages.text(send(text.replace("Card", "Visa"), confirmed=seal))
    assert agent.dump_holds("<b>") == []
    assert "Imported 1 memory." in pages.text(send(text, confirmed=seal))
    assert CARD in agent.get("u.facts", "k")["text"]
    download = client.post(PAGE + "export/", {"namespace": "u"})
    assert download.streaming
    assert "nothing to import" in pages.text(send(download.getvalue().decode()))
    assert "holds no memories" in pages.text(client.post(PAGE + "export/", {"namespace": "v"}))
    operator = sign_in("operator", "compliance")
    assert [operator.post(url).status_code for url in (PAGE, PAGE + "export/")] == [403, 403]
