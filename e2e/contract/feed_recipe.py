"""Runs the DuckDB recipe of docs/owners/feed.md as it is written there, and compares its tables with the API."""

import json
import os
import re
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import duckdb
import httpx

MANUAL = Path("docs/owners/feed.md").read_text()
URL = "https://example.org/"
PERSON = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
BOT = "curl/8.5.0"
web = httpx.Client(base_url=os.environ["WAYPOST_SERVER"], timeout=60, trust_env=False)


def admin(method: str, path: str, **body: object) -> Any:  # noqa: ANN401 - each route has its own answer.
    headers = {"Authorization": "Bearer " + os.environ["WAYPOST_KEY"]}
    response = web.request(method, path, json=body or None, headers=headers)
    assert response.is_success, f"{path}: {response.text}"
    return response.json() if response.content else None


def shorten(code: str, **settings: object) -> str:
    return admin("POST", "/v1/shorten?owner=warehouse", long_url=URL + code, alias=code, **settings)["short_url"]


def click(short_url: str, user_agent: str = PERSON) -> httpx.URL:
    return httpx.URL(web.get(short_url, headers={"User-Agent": user_agent, "Accept-Language": "en"}).headers["Location"])


def query(sql: str) -> list[tuple[Any, ...]]:
    with duckdb.connect("waypost.duckdb") as database:
        return database.execute(sql).fetchall()


def expect(sql: str, want: list[tuple[Any, ...]]) -> None:
    got = query(sql)
    assert got == want, f"{sql}: got {got}, want {want}"


def load() -> None:
    subprocess.run(["sh", "load.sh"], env={**os.environ, "WAYPOST_KEY": reader_key}, check=True)


def load_until(sql: str) -> None:
    deadline = time.monotonic() + 60
    load()
    while not query(sql):
        assert time.monotonic() < deadline, f"no row came for {sql}"
        load()


def load_by_hand(events: list[dict[str, Any]], **as_of: datetime) -> None:
    """Stands in for what a test cannot wait for, such as midnight."""
    Path("new.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    Path("as_of.json").write_text(json.dumps({region: at.strftime("%Y-%m-%dT%H:%M:%SZ") for region, at in as_of.items()}))
    query(Path("load.sql").read_text())


def days_in_stats(code: str, total: int) -> list[tuple[Any, ...]]:
    deadline = time.monotonic() + 60
    while True:
        stats = admin("GET", f"/v1/links/{code}/stats?window=7d&interval=day")
        if stats["clicks"] + stats["bot_clicks"] == total:
            days = [(point["start"][:10], code, point["clicks"], point["bot_clicks"]) for point in stats["series"]]
            return [day for day in days if day[2] or day[3]]
        assert time.monotonic() < deadline, f"the stats of {code} stay at {stats['clicks']}"
        time.sleep(0.1)


def fill() -> list[tuple[Any, ...]]:
    """Makes some history, loads it in several runs, and gives the clicks as the stats have them."""
    menu = shorten("recipe-menu", track_conversions=True)
    secret = shorten("recipe-secret", title="Hush")
    shorten("recipe-old")
    admin("POST", "/v1/links/recipe-secret/codes", alias="recipe-extra")
    admin("PATCH", "/v1/links/recipe-menu", title="Draft")
    token = click(menu).params["wp_click"]
    click(menu, BOT)
    click(secret)
    for amount in (1990, 5):
        admin("POST", "/v1/conversions", click=token, event="sale", id="1", amount=amount, currency="EUR")
    load_until("FROM events WHERE type = 'clicks.counted' AND (data ->> 'code') = 'recipe-secret'")
    expect("SELECT title FROM links WHERE code = 'recipe-secret'", [("Hush",)])

    admin("PATCH", "/v1/links/recipe-menu", title='Café "menu"', tags=["print", "a,b"])
    admin("DELETE", "/v1/links/recipe-old")
    click(menu)
    click(menu)
    days = days_in_stats("recipe-menu", 4) + days_in_stats("recipe-secret", 1)
    admin("POST", "/v1/links/recipe-secret/erase")
    load_until("FROM events WHERE type = 'link.erased' AND (data ->> 'code') = 'recipe-secret'")
    Path("feed.cursor").unlink()
    load()
    return days


def check(days: list[tuple[Any, ...]]) -> None:
    expect(
        "SELECT code, long_url, title, tags, deleted FROM links ORDER BY code",
        [("recipe-menu", URL + "recipe-menu", 'Café "menu"', ["print", "a,b"], False), ("recipe-old", URL + "recipe-old", "", [], True)],
    )
    expect("SELECT DISTINCT type FROM events WHERE data LIKE '%recipe-secret%' ORDER BY type", [("clicks.counted",), ("link.erased",)])
    amounts = "SELECT (data -> 'amount')::BIGINT FROM events WHERE type = 'conversion.created'"
    expect(amounts, [(admin("GET", "/v1/links/recipe-menu/stats")["conversions"][0]["amounts"]["EUR"],)])
    expect("FROM daily_clicks WHERE day >= (SELECT min(complete)::DATE FROM as_of)", [])

    # The last day with clicks is final only once every region is a minute past it.
    daily = "SELECT day::VARCHAR, code, clicks, bot_clicks FROM daily_clicks ORDER BY code, day"
    last_day = max(day[0] for day in days)
    midnight = datetime.fromisoformat(last_day).replace(tzinfo=UTC) + timedelta(days=1)
    load_by_hand([], eu=midnight + timedelta(days=1), us=midnight + timedelta(seconds=59))
    expect(daily, [day for day in days if day[0] != last_day])
    load_by_hand([], eu=midnight + timedelta(days=1), us=midnight + timedelta(seconds=60))
    expect(daily, days)

    # A region that was cut off brings an earlier report of the conversion.
    [(event_id,)] = query("SELECT id FROM events WHERE type = 'conversion.created'")
    load_by_hand([{"id": event_id, "type": "conversion.created", "timestamp": "2020-01-01T00:00:00Z", "data": {"amount": 7}}], eu=midnight)
    expect(amounts, [(7,)])


admin("POST", "/v1/owners", name="warehouse")
reader_key = admin("POST", "/v1/keys", name="loader", scope="read", owner="warehouse")["token"]
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for text, name in re.findall(r"```\w+\n((?:#|--) (load\.\w+).*?)```", MANUAL, re.DOTALL):
        Path(name).write_text(text)
    check(fill())
print(f"The manual's recipe works on DuckDB {duckdb.__version__}.")
