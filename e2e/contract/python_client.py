"""Calls every route through the client that openapi-python-client generated.

Each JSON request and answer must also be valid under the description.
"""

import io
import json
import os
import re
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import ModuleType
from typing import Any

import httpx
import jsonschema
from waypost_client import AuthenticatedClient, models
from waypost_client.api.default import (
    add_code,
    add_domain,
    block_link,
    bulk_create,
    bulk_delete,
    bulk_edit,
    bulk_transfer,
    create_key,
    create_owner,
    create_webhook,
    delete_link,
    delete_webhook,
    dry_run,
    edit_domain,
    edit_link,
    edit_member,
    edit_owner,
    edit_webhook,
    erase_link,
    erase_owner,
    erase_person,
    export,
    export_audit,
    get_all_stats,
    get_all_stats_csv,
    get_history,
    get_link,
    get_me,
    get_qr,
    get_shared,
    get_shared_stats,
    get_shared_stats_csv,
    get_stats,
    get_stats_csv,
    get_status,
    get_status_history,
    get_tag_qr,
    get_webhook,
    import_,
    import_visits,
    invite_member,
    list_audit,
    list_blocks,
    list_codes,
    list_deliveries,
    list_domains,
    list_erasures,
    list_keys,
    list_link_shares,
    list_links,
    list_members,
    list_owners,
    list_people,
    list_shares,
    list_stats_stores,
    list_tag_shares,
    list_unknown_codes,
    list_webhooks,
    preview_revocation,
    put_link,
    read_feed,
    reinstate_owner,
    remove_domain,
    remove_member,
    replay_webhook,
    report_conversion,
    reset_password,
    restore_link,
    retire_stats_store,
    revoke_key,
    revoke_share,
    rotate_webhook_secret,
    share_link,
    share_tag,
    shorten,
    suspend_owner,
    test_webhook,
    transfer_link,
    unblock_link,
    undo,
    watch_all,
    watch_link,
)
from waypost_client.types import File

SERVER: str = os.environ["WAYPOST_SERVER"]
DESCRIPTION: dict[str, Any] = httpx.get(SERVER + "/openapi.json", trust_env=False).json()
OPERATIONS: dict[tuple[str, str], Any] = {
    (method.upper(), re.sub(r"\\{\w+\\}", "[^/]+", re.escape(path))): operation
    for path, methods in DESCRIPTION["paths"].items()
    for method, operation in methods.items()
}
URL = "https://example.org/"
CODE = "python/menu"  # With a slash, which the client must escape.
succeeded: set[str] = set()


def validate(text: bytes, media: dict[str, Any]) -> None:
    schema = {**media["schema"], "components": DESCRIPTION["components"]}
    jsonschema.Draft202012Validator(schema).validate(json.loads(text))


def check_exchange(response: httpx.Response) -> None:
    request = response.request
    path = request.url.raw_path.decode().partition("?")[0]
    [operation] = [
        operation
        for (method, pattern), operation in OPERATIONS.items()
        if method == request.method and re.fullmatch(pattern, path)
    ]
    answer = operation["responses"][str(response.status_code) if response.is_success else "default"]
    if response.status_code != 204:
        content_type = response.headers["Content-Type"].partition(";")[0]
        assert content_type in answer["content"], f"{path} answers {content_type}"
        if content_type.endswith(("/json", "+json")):
            validate(response.read(), answer["content"][content_type])
    if response.is_success:
        succeeded.add(operation["operationId"])
        if request.headers.get("Content-Type") == "application/json":
            validate(request.content, operation["requestBody"]["content"]["application/json"])


client = AuthenticatedClient(
    SERVER,
    token=os.environ["WAYPOST_KEY"],
    timeout=httpx.Timeout(60),
    httpx_args={"trust_env": False, "event_hooks": {"response": [check_exchange]}},
)


def call(route: ModuleType, *path: str, **arguments: object) -> Any:  # noqa: ANN401 - each route has its own answer.
    response = route.sync_detailed(*path, client=client, **arguments)
    assert response.status_code < 300, f"{route.__name__}: {response.content!r}"
    return response.parsed


def first_event(route: ModuleType, *path: str) -> dict[str, Any]:
    """The generated functions wait for an answer's end, so an endless one is read from their request."""
    with client.get_httpx_client().stream(**route._get_kwargs(*path)) as response:
        line = next(line for line in response.iter_lines() if line.startswith("data:"))
    return json.loads(line.removeprefix("data:"))


def eventually(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)


def links() -> None:
    rules = [
        models.RuleInput(os="iOS", long_url=URL + "ios"),
        models.RuleInput(split=[models.Variant(long_url=URL + "a"), models.Variant(long_url=URL + "b", weight=2)]),
        models.RuleInput(device=["tv"], long_url=URL + "tv"),
    ]
    link = call(shorten, body=models.NewLink(long_url=URL, alias=CODE, rules=rules, ttl_days=1, max_clicks=9))
    assert link.rules[0].os == ["iOS"] and link.warnings[0].code == "shadowed"
    assert call(edit_link, CODE, body=models.Edit(title="Menu", expires_at=None), if_match='"1"').expires_at is None
    assert call(put_link, CODE, body=models.Edit(utm=models.UTM(source="print"))).utm.source == "print"
    assert call(get_link, CODE).uses == 0
    assert call(dry_run, CODE, os="iOS").location.startswith(URL + "ios")
    assert call(get_qr, CODE).payload.read().startswith(b"\x89PNG")
    assert b"<svg" in call(get_qr, CODE, format_=models.GetQrFormat.SVG).payload.read()
    assert call(add_code, CODE, body=models.NewCode(alias="python-karte")).code == "python-karte"
    call(delete_link, "python-karte")
    assert call(list_codes, CODE).removed[0].code == "python-karte"
    assert call(restore_link, CODE, body=models.Restore(version=1)).title == ""
    assert call(get_history, CODE).events[1].changes[0].after == "Menu"
    eventually(lambda: call(list_links, q="python", trend=True).links)
    assert get_link.sync("absent", client=client).status == 404


def stats() -> None:
    link = call(shorten, body=models.NewLink(long_url=URL, track_conversions=True))
    browser = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
    redirect = httpx.get(link.short_url, headers={"User-Agent": browser, "Accept-Language": "en"}, trust_env=False)
    token = httpx.URL(redirect.headers["Location"]).params["wp_click"]
    call(report_conversion, body=models.NewConversion(click=token, event="sale", id="1", amount=1990, currency="EUR"))
    eventually(lambda: [event.amounts["EUR"] for event in call(get_stats, link.code).conversions] == [1990])
    eventually(lambda: call(get_stats, link.code).clicks == 1)
    assert call(get_stats, link.code, totals_only=True, country="DE").clicks == 0
    assert call(list_unknown_codes, window="30d").codes == []
    assert call(get_all_stats).top_links[0].code == link.code
    assert "clicks" in call(get_stats_csv, link.code) and "clicks" in call(get_all_stats_csv)
    assert "clicks" in first_event(watch_link, link.code) and "clicks" in first_event(watch_all)


def shares() -> None:
    share = call(share_link, CODE, body=models.NewShare(conversions=True))
    assert call(share_tag, "python", body=models.NewShare(name="Acme", expires_at=None)).name == "Acme"
    assert call(list_link_shares, CODE).shares[0].id == share.id
    assert call(list_tag_shares, "python").total == 1
    assert call(list_shares).shares[1].id == share.id
    reader = AuthenticatedClient(
        SERVER,
        token=share.url.partition("#")[2],
        httpx_args={"trust_env": False, "event_hooks": {"response": [check_exchange]}},
    )
    assert get_shared.sync(client=reader).link.code == CODE
    assert get_shared_stats.sync(client=reader).clicks == 0
    assert "clicks" in get_shared_stats_csv.sync(client=reader)
    call(revoke_share, share.id)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(204)
        self.end_headers()


def events() -> None:
    page = call(read_feed, types="link.created", limit=1)
    [created] = page.events
    assert created.data["code"] == CODE and page.more
    assert call(read_feed, cursor=page.next_cursor).events[0].type_ == "link.updated"

    receiver = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    new = models.NewWebhook(url=f"http://127.0.0.1:{receiver.server_port}/", types=["link.created"])
    webhook = call(create_webhook, body=new)
    assert call(list_webhooks).webhooks[0].id == webhook.id
    assert call(test_webhook, webhook.id).status == 204
    assert call(edit_webhook, webhook.id, body=models.WebhookEdit(paused=True)).state == "paused"
    assert call(replay_webhook, webhook.id, body=models.Replay(since=created.timestamp)).paused
    assert not call(edit_webhook, webhook.id, body=models.WebhookEdit(paused=False)).paused
    eventually(lambda: created.id in [delivery.event_id for delivery in call(list_deliveries, webhook.id).deliveries])
    assert call(rotate_webhook_secret, webhook.id).secret != webhook.secret
    assert call(get_webhook, webhook.id).former_secret_until
    call(delete_webhook, webhook.id)


def many_links() -> None:
    new = [models.NewLink(long_url=URL, alias="python-bulk"), models.NewLink(long_url="javascript:1")]
    assert call(bulk_create, body=models.BulkNewLink(links=new)).results[1].problem.field == "long_url"
    edit = models.BulkEdit(code="python-bulk", tags=["a"], if_version=1)
    assert call(bulk_edit, body=models.BulkBulkEdit(links=[edit])).results[0].link.tags == ["a"]
    assert call(get_tag_qr, "a", color="003366", margin=2, level=models.GetTagQrLevel.H).payload.read().startswith(b"PK")
    assert call(bulk_delete, body=models.BulkBulkTarget(links=[models.BulkTarget(code="python-bulk")])).failed == 0
    report = call(import_, body=File(io.BytesIO(b"code,long_url\npython-import,https://example.org/\n")))
    assert json.loads(report.payload.readlines()[-1])["summary"]["created"] == 1
    eventually(lambda: b"python-import" in call(export).payload.read())
    assert b"short_url" in call(export, format_=models.ExportFormat.CSV).payload.read()
    latest = call(list_audit, link="python-import").events[0]
    assert b"python-import" in call(export_audit, actor=latest.by.id).payload.read()
    preview = call(undo, body=models.Undo(actor=latest.by.id, since=latest.at, dry_run=True))
    assert preview.links[0].outcome == models.UndoneLinkOutcome.DELETED
    until = datetime.now(UTC).replace(microsecond=0)
    visit = models.PastVisit(at=until - timedelta(days=2), country="PT")
    span = models.VisitSpan(code="python-import", source="old.example", until=until, visits=[visit])
    assert call(import_visits, body=models.BulkVisitSpan(links=[span])).results[0].count == 1


def administration() -> None:
    assert call(get_me).scope == models.MeScope.ADMIN
    eventually(lambda: call(get_status).processes)
    assert call(get_status_history).regions[0].requests_per_second[0] is None
    call(create_owner, body=models.NewOwner(name="python"))
    assert "python" in [owner.name for owner in call(list_owners).owners]
    key = call(create_key, body=models.NewKey(name="laptop", scope=models.NewKeyScope.READ, owner="python"))
    assert call(list_keys, owner="python").keys[0].id == key.id
    assert call(transfer_link, CODE, body=models.Handover(owner="python", dry_run=True)).owner == "python"
    assert call(bulk_transfer, body=models.BulkHandover(from_="admin", owner="python", dry_run=True)).moved > 0
    assert call(preview_revocation, key.id).descendants == []
    call(revoke_key, key.id, descendants=True)

    call(add_domain, body=models.NewDomain(host="python.example", owners=["python"]))
    chosen = models.OwnerSettings(default_domain="python.example")
    assert call(edit_owner, "python", body=chosen).default_domain == "python.example"
    assert call(edit_domain, "python.example", body=models.DomainSettings(root_url=URL)).owners == ["python"]
    assert call(list_domains).domains[-1].root_url == URL
    call(remove_domain, "python.example")

    assert call(block_link, CODE, body=models.Block(reason="spam")).blocked
    call(suspend_owner, "python", body=models.Block(reason="spam"))
    assert call(list_blocks).total == 2
    call(unblock_link, CODE)
    call(reinstate_owner, "python")
    assert call(erase_link, CODE).link.code == CODE
    assert call(erase_owner, "python").owner == "python"
    assert call(list_erasures).total == 2

    call(retire_stats_store, call(list_stats_stores).stores[0].id)


def people() -> None:
    invited = call(invite_member, "admin", body=models.NewMember(email="py@example.org", role=models.NewMemberRole.VIEWER))
    form = {"token": invited.invite_url.partition("token=")[2], "password": "a long password"}
    httpx.post(SERVER + "/session/join", json=form, headers={"X-Waypost-Dashboard": "1"}, trust_env=False).raise_for_status()
    assert call(list_members, "admin", q="py@").members[0].status == "active"
    promotion = models.MemberSettings(role=models.MemberSettingsRole.MANAGER)
    assert call(edit_member, "admin", invited.id, body=promotion).last_manager
    [person] = call(list_people, q="py@").people
    assert "token=" in call(reset_password, person.id).reset_url
    call(remove_member, "admin", invited.id)
    assert call(erase_person, person.id).person == person.id


links()
stats()
shares()
events()
many_links()
administration()
people()
missing = {operation["operationId"] for operation in OPERATIONS.values()} - succeeded
assert not missing, f"python_client.py does not call {sorted(missing)}"
print(f"The Python client works for all {len(succeeded)} routes.")
