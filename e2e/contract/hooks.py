"""Keeps Schemathesis from locking itself out, and from ending every link that it has to work on."""

import os

import schemathesis

OWN_KEY: str = os.environ["OWN_KEY_ID"]
LASTING_LINKS: list[str] = [f"link{n}" for n in range(5)]


@schemathesis.hook
def before_call(context: schemathesis.HookContext, case: schemathesis.Case, kwargs: dict[str, object]) -> None:
    path = case.path_parameters or {}
    if path.get("id") == OWN_KEY:
        path["id"] = "absent"
    if path.get("name") == "admin":
        path["name"] = "ana"
    ends_link = case.method == "DELETE" or case.path.endswith(("/erase", "/block"))
    if ends_link and path.get("code") in LASTING_LINKS:
        path["code"] = "link7"
