import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abovefold import Recommender, rpc
from abovefold.serialization import to_json
from support.factories import NOW, ROOT, STORIES, make_rss
from support.hypothesis_settings import SHARED_FIXTURE_SETTINGS
from support.marks import use_models

OVERSIZED_LENGTH = 35_000_000  # a message may have 32 MB of content and a little framing

JSON_SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "me", "food-01", "\0", "1d"])
)
JSON_KEYS = st.sampled_from(["id", "title", "user_id", "article_id", "now", "n", "category"])
JSON_VALUES = st.recursive(
    JSON_SCALARS,
    lambda values: st.lists(values, max_size=3) | st.dictionaries(JSON_KEYS, values, max_size=4),
    max_leaves=12,
)


def encode_request(method, params=(), request_id=1):
    request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    return json.dumps(request).encode()


def send_requests(recommender, *lines):
    output = io.BytesIO()
    rpc.Server(recommender, output).serve(io.BytesIO(b"\n".join(lines)))
    return [json.loads(line) for line in output.getvalue().splitlines()]


def test_every_public_method_except_close_is_served():
    public_methods = {name for name in vars(Recommender) if not name.startswith("_")}
    assert set(rpc.RPC_METHODS) == public_methods - {"close"}


def test_every_method_responds_as_in_python(recommender, tmp_path):
    at = NOW.isoformat()
    export_path = str(tmp_path / "me.jsonl")
    params_by_method = {
        "add_articles": [[{"id": "a", "title": "Soup", "published": at}]],
        "add_feed": {"content": make_rss(STORIES[:2])},
        "record": {"user_id": "me", "article_id": "a", "at": at},
        "record_many": [[{"user_id": "me", "article_id": "food-01", "kind": "like", "at": at}]],
        "mute": {"user_id": "me", "word": "pasta", "until": "2999-01-01"},
        "set_interests": ["me", ["tea"]],
        "undo": {"user_id": "me", "article_id": "a", "at": at},
        "remove_articles": [["food-02"]],
        "prune": {"older_than": "100y"},
        "export_reader": ["me", export_path],
        "import_reader": {"path": export_path, "user_id": "copy"},
        "unmute": {"user_id": "copy", "word": "pasta"},
        "forget": ["copy"],
        "top_k": {"user_id": "me", "now": at, "explain": True, "category": "food", "max_age": 60},
        "top_k_many": [["me", "you"], 2],
        "rank": ["me", ["a"]],
        "search": ["soup"],
        "similar": ["a"],
        "history": ["me"],
        "mutes": ["me"],
        "interests": ["me"],
        "article_ids": [],
        "encode": [["soup"]],
        "info": [],
    }
    assert sorted(params_by_method) == sorted(rpc.RPC_METHODS)
    requests = [encode_request(name, params, name) for name, params in params_by_method.items()]
    responses = send_requests(recommender, *requests)
    assert [response for response in responses if "error" in response] == []
    results = {response["id"]: response["result"] for response in responses}
    assert results["undo"] == 1
    assert results["unmute"] == 1
    assert results["interests"] == ["tea"]
    expected = recommender.top_k("me", now=NOW, explain=True, category="food")
    assert results["top_k"] == to_json(expected)


@pytest.mark.parametrize(
    ("make_line", "code"),
    [
        (lambda: b"{", rpc.PARSE_ERROR),
        (lambda: b"\xff\xfe", rpc.PARSE_ERROR),
        (lambda: b"[" * 100_000, rpc.PARSE_ERROR),
        (lambda: encode_request("search", ["x" * OVERSIZED_LENGTH]), rpc.PARSE_ERROR),
        (lambda: b"[]", rpc.INVALID_REQUEST),
        (lambda: b"7", rpc.INVALID_REQUEST),
        (lambda: b'{"id": 1, "method": "info"}', rpc.INVALID_REQUEST),
        (lambda: encode_request("info", request_id=float("nan")), rpc.INVALID_REQUEST),
        (lambda: encode_request("close"), rpc.METHOD_NOT_FOUND),
        (lambda: encode_request("__init__"), rpc.METHOD_NOT_FOUND),
        (lambda: encode_request("top_k"), rpc.INVALID_PARAMS),
        (lambda: encode_request("top_k", {"user_id": "\ud800"}), rpc.INVALID_PARAMS),
        (lambda: encode_request("top_k", {"user_id": "me", "filters": 1}), rpc.INVALID_PARAMS),
        (lambda: encode_request("prune", [10**400]), rpc.INVALID_PARAMS),
        (lambda: encode_request("add_articles", [[{"title": "No id"}]]), rpc.INVALID_PARAMS),
    ],
)
def test_invalid_message_gets_an_error_and_the_next_is_served(model_directory, make_line, code):
    next_request = encode_request("interests", ["me"], "next")
    with Recommender(":memory:", model_directory) as recommender:
        error_response, next_response = send_requests(recommender, make_line(), next_request)
    assert error_response["error"]["code"] == code
    assert next_response == {"jsonrpc": "2.0", "id": "next", "result": []}


def test_batches_notifications_and_progress(empty_recommender):
    add_params = {"articles": [{"id": "a", "title": "Soup"}], "progress": True}
    add_request = encode_request("add_articles", add_params, request_id=7)
    notification = b'{"jsonrpc": "2.0", "method": "record", "params": ["me", "a"]}'
    batch = b"[%s,%s]" % (notification, encode_request("history", ["me"]))
    progress, _, [history] = send_requests(empty_recommender, add_request, b"", notification, batch)
    assert progress["params"] == {"id": 7, "done": 1, "total": 1}
    assert len(history["result"]) == 2


@given(
    method=st.sampled_from([name for name in rpc.RPC_METHODS if name != "export_reader"]),
    params=st.lists(JSON_VALUES, max_size=3) | JSON_VALUES,
)
@settings(SHARED_FIXTURE_SETTINGS, max_examples=400)
def test_no_params_cause_an_internal_error(recommender, method, params):
    *_, response = send_requests(recommender, encode_request(method, params))
    assert response.get("error", {}).get("code") != rpc.INTERNAL_ERROR, response


@use_models("starter")
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_node_client(model_directory, tmp_path):
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = ROOT / "examples/node/front_page.mjs"
    process = subprocess.run(
        ["node", script, "--db", tmp_path / "news.duckdb", "--model", model_directory],
        env=os.environ | {"PATH": search_path},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.splitlines() == [
        "Striker signs for the league champions",
        "How to bake sourdough at home",
        "UnknownArticleError",
    ]
