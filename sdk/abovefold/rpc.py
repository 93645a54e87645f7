"""A JSON-RPC 2.0 server over two streams, with one message per line."""

import inspect
import json
import logging
import math
import reprlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, get_type_hints

from abovefold.errors import AbovefoldError, InputError, summarize_error
from abovefold.files import limits
from abovefold.pipeline.filters import FilterArguments
from abovefold.recommender import Recommender
from abovefold.serialization import from_json, to_json
from abovefold.types import ProgressCallback

type Message = dict[str, Any]
type Params = list[Any] | Message

RPC_METHODS = (
    "add_articles",
    "add_feed",
    "article_ids",
    "remove_articles",
    "prune",
    "top_k",
    "top_k_many",
    "rank",
    "search",
    "similar",
    "record",
    "record_many",
    "undo",
    "history",
    "mute",
    "unmute",
    "mutes",
    "set_interests",
    "interests",
    "export_reader",
    "import_reader",
    "forget",
    "encode",
    "info",
)
"""The ``Recommender`` methods that are served. Their parameters bind by name or by position."""

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
SERVER_ERROR = -32000

_MAX_BATCH_LENGTH = 10_000
_MAX_ERROR_LENGTH = 200
_DISCARD_CHUNK_BYTES = 1 << 20

logger = logging.getLogger(__name__)


class Server:
    """Responds to requests in order, until its input ends."""

    def __init__(self, recommender: Recommender, output: BinaryIO) -> None:
        self._methods = {name: _RpcMethod(getattr(recommender, name)) for name in RPC_METHODS}
        self._output = output

    def serve(self, source: BinaryIO) -> None:
        for line in _read_lines(source):
            response = self._handle_line(line) if line.strip() else None
            if response:
                self._send_message(response)

    def _handle_line(self, line: bytes) -> Message | list[Message] | None:
        try:
            limits.check_json(line)
            message = json.loads(line.decode("utf-8-sig"))
        except ValueError as error:
            return _make_error(None, PARSE_ERROR, f"the message cannot be parsed: {error}")
        if not isinstance(message, list):
            return self._handle_request(message)
        if not 0 < len(message) <= _MAX_BATCH_LENGTH:
            reason = f"a batch must have 1 to {_MAX_BATCH_LENGTH:,} requests"
            return _make_error(None, INVALID_REQUEST, reason)
        return [response for response in map(self._handle_request, message) if response]

    def _handle_request(self, request: object) -> Message | None:
        """Return the response, or ``None`` for a notification."""
        if not isinstance(request, dict) or not _is_valid_id(request.get("id")):
            reason = "a request must be an object, with a string or a number as its id"
            return _make_error(None, INVALID_REQUEST, reason)
        request_id = request.get("id")
        method = request.get("method")
        params = request.get("params", [])
        if not (isinstance(method, str) and isinstance(params, list | dict)):
            reason = "method must be a string, and params an array or an object"
            return _make_error(request_id, INVALID_REQUEST, reason)
        if request.get("jsonrpc") != "2.0":
            return _make_error(request_id, INVALID_REQUEST, 'expected "jsonrpc": "2.0"')
        response = self._call_method(request_id, method, params)
        if "id" in request:
            return response
        if "error" in response:
            logger.warning("A notification failed: %s", ascii(response["error"]["message"]))
        return None

    def _call_method(self, request_id: object, method: str, params: Params) -> Message:
        def send_progress(done: int, total: int) -> None:
            progress = {"id": request_id, "done": done, "total": total}
            self._send_message({"jsonrpc": "2.0", "method": "progress", "params": progress})

        if method not in self._methods:
            reason = f"no method {reprlib.repr(method)}; the methods are {', '.join(RPC_METHODS)}"
            return _make_error(request_id, METHOD_NOT_FOUND, reason)
        try:
            result = self._methods[method].call(params, send_progress)
        except AbovefoldError as error:
            code = INVALID_PARAMS if isinstance(error, InputError) else SERVER_ERROR
            return _make_error(request_id, code, str(error), data={"type": type(error).__name__})
        except Exception as error:  # later requests can still be served
            logger.exception("%s failed", method)
            return _make_error(request_id, INTERNAL_ERROR, summarize_error(error))
        return {"jsonrpc": "2.0", "id": request_id, "result": result}

    def _send_message(self, message: object) -> None:
        self._output.write(json.dumps(message).encode() + b"\n")
        self._output.flush()


class _RpcMethod:
    """Adapts a bound method to JSON parameters and a JSON result."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        self._type_hints = get_type_hints(FilterArguments) | get_type_hints(function)

    def call(self, params: Params, send_progress: ProgressCallback) -> object:
        arguments = self._bind_arguments(params)
        if unknown_names := arguments.keys() - self._type_hints.keys():
            raise InputError(f"there is no parameter {reprlib.repr(min(unknown_names))}")
        for name, value in arguments.items():
            arguments[name] = from_json(value, self._type_hints[name], name)
        if isinstance(arguments.get("progress"), bool):
            arguments["progress"] = send_progress if arguments["progress"] else None
        return to_json(self._function(**arguments))

    def _bind_arguments(self, params: Params) -> dict[str, Any]:
        """Return every argument by name, with variadic keyword arguments flattened."""
        try:
            if isinstance(params, list):
                bound = self._signature.bind(*params)
            else:
                bound = self._signature.bind(**params)
        except TypeError as error:
            raise InputError(str(error)[:_MAX_ERROR_LENGTH]) from None
        arguments = {}
        for name, value in bound.arguments.items():
            if self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                arguments.update(value)
            else:
                arguments[name] = value
        return arguments


def _read_lines(source: BinaryIO) -> Iterator[bytes]:
    """Yield lines. One over the size limit is truncated to just enough to be rejected."""
    while line := source.readline(limits.MAX_BYTES + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = source.readline(_DISCARD_CHUNK_BYTES)


def _is_valid_id(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or type(value) in (str, int)


def _make_error(request_id: object, code: int, message: str, **members: object) -> Message:
    error = {"code": code, "message": message, **members}
    return {"jsonrpc": "2.0", "id": request_id, "error": error}
