"""Makes every call of PyPI's yourls, unchanged, against the server in WAYPOST_SERVER."""

import os
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import requests
import yourls

SERVER = os.environ["WAYPOST_SERVER"]
ENDPOINT = SERVER + "/yourls-api.php"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def post(path: str, key: str, body: str) -> requests.Response:
    response = requests.post(
        SERVER + path, data=body, headers={"Authorization": "Bearer " + key}, timeout=30
    )
    response.raise_for_status()
    return response


def refused(
    call: Callable[[], object], kind: type[Exception], status: int, cause: str
) -> None:
    try:
        call()
    except kind as error:
        response = error.response
        assert response.status_code == status and cause in response.text, response.text
    else:
        raise AssertionError(f"expected {status} with {cause}")


# An owner of its own, so that the totals hold nothing of the other clients.
post("/v1/owners", os.environ["WAYPOST_KEY"], '{"name": "yourls"}')
key = post(
    "/v1/keys",
    os.environ["WAYPOST_KEY"],
    '{"name": "yourls", "scope": "links", "owner": "yourls"}',
).json()["token"]
client = yourls.YOURLSClient(ENDPOINT, signature=key)
assert client.stats("top", 10) == ([], yourls.DBStats(total_clicks=0, total_links=0))

post("/v1/import", key, "keyword,url,clicks\nyourls-old,https://example.org/old,40\n")
named = client.shorten(
    "https://example.org/?a=1&b=2", keyword="yourls-menu", title="Menü <&>"
)
assert (named.keyword, named.url, named.title) == (
    "yourls-menu",
    "https://example.org/?a=1&b=2",
    "Menü <&>",
), named
assert abs(datetime.now(UTC) - named.date.replace(tzinfo=UTC)) < timedelta(hours=1), (
    named
)
minted = client.shorten("https://example.org/minted")
assert client.expand(named.keyword) == named.url
assert client.expand(minted.shorturl) == minted.url

visit = requests.get(
    named.shorturl, headers={"User-Agent": BROWSER}, allow_redirects=False, timeout=30
)
assert visit.headers["Location"] == named.url
deadline = time.monotonic() + 30
while client.db_stats() != yourls.DBStats(total_clicks=41, total_links=3):
    assert time.monotonic() < deadline, client.db_stats()
    time.sleep(0.1)
assert client.url_stats(named.shorturl).clicks == 1
old = client.url_stats("yourls-old")
assert old.clicks == 40

for order, expected in {
    "top": [old, named, minted],
    "bottom": [minted, named, old],
    "last": [minted, named, old],
}.items():
    links, totals = client.stats(order, 3)
    assert [link.shorturl for link in links] == [link.shorturl for link in expected], (
        order,
        links,
    )
    assert totals == client.db_stats()
assert client.stats("top", 1, start=1)[0] == [client.url_stats(named.keyword)]
assert sorted(link.clicks for link in client.stats("rand", 3)[0]) == [0, 1, 40]

# YOURLS answers these two with 400, for which this client raises its general error.
refused(
    lambda: client.shorten(minted.url), yourls.YOURLSHTTPError, 400, minted.shorturl
)
refused(
    lambda: client.shorten(minted.url, keyword=named.keyword),
    yourls.YOURLSHTTPError,
    400,
    "error:keyword",
)
refused(lambda: client.shorten(""), yourls.YOURLSNoURLError, 400, "url is empty")
refused(lambda: client.shorten(named.shorturl), yourls.YOURLSNoLoopError, 400, "loop")
refused(lambda: client.expand("yourls-none"), yourls.YOURLSHTTPError, 404, "not found")
refused(
    lambda: client.url_stats("yourls-none"), yourls.YOURLSHTTPError, 404, "not found"
)
refused(
    yourls.YOURLSClient(ENDPOINT, username="ana", password="secret").db_stats,
    yourls.YOURLSHTTPError,
    403,
    "not supported",
)
print("yourls: every call works")
