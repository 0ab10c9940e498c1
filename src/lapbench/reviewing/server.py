"""The review's web application. It shows patients, so it listens on loopback only and answers only to its token.

The token is the first part of every address. A cookie would also go to any other program that listens on this machine.
"""

import secrets
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import flask
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ValidationError
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from lapbench.analysis.corrections import corrections_in
from lapbench.analysis.ledger import fault_of
from lapbench.core.errors import UserError
from lapbench.report.text import clock
from lapbench.reviewing.editing import Edit, OutOfDate, TrackEditor
from lapbench.reviewing.folder import FolderCase, cases_in
from lapbench.reviewing.marking import Marker, NewMark
from lapbench.reviewing.marks import marks_in
from lapbench.reviewing.playback import Converter, plays_as_it_is
from lapbench.reviewing.refreshing import PageRefresher

HOST = "127.0.0.1"
STATIC = Path(__file__).parent / "static"
LARGEST_REQUEST_BYTES = 10_000
# The tracks of so many cases stay in memory.
OPEN_CASES = 4
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

routes = flask.Blueprint("review", __name__)


class Undo(BaseModel):
    revision: str


class Removal(BaseModel):
    frame: int
    tool: str | None


class Review:
    """One folder under review."""

    def __init__(self, out: Path, video: Path | None) -> None:
        self.out = out.absolute()
        # The cases that need it most come first.
        self.cases = sorted(cases_in(self.out, video), key=lambda case: case.distrust is None)
        corrections_in(self.out).read()  # A table that was damaged by hand is reported before any work is done.
        marks_in(self.out).read()
        self.editing = threading.Lock()
        self.editor = lru_cache(OPEN_CASES)(self._editor)
        self.marker = lru_cache(OPEN_CASES)(lambda number: Marker(self.out, self.case(number)))
        self.converter = Converter()
        self.refresher = PageRefresher(self.out)

    def case(self, number: int) -> FolderCase:
        """By its place in the list."""
        return self.cases[number] if number < len(self.cases) else flask.abort(404)

    def _editor(self, number: int) -> TrackEditor:
        if self.case(number).results is None:
            raise UserError("This case has no tracks. `lapbench analyze` makes them.")
        return TrackEditor(self.out, self.case(number))

    def close(self) -> None:
        """Removes the copies of videos, and brings the pages up to date."""
        self.converter.close()
        self.refresher.close()


def _review() -> Review:
    review: Review = flask.current_app.extensions["review"]
    return review


@routes.get("/")
def page() -> ResponseReturnValue:
    return flask.send_file(STATIC / "review.html")


@routes.get("/static/<name>")
def static(name: str) -> ResponseReturnValue:
    return flask.send_from_directory(STATIC, name, mimetype="text/javascript" if name.endswith(".js") else None)


@routes.get("/pages/<path:name>")
def pages(name: str) -> ResponseReturnValue:
    """The analysis's static pages, with the corrections so far."""
    if name.endswith(".html"):
        _review().refresher.now()
    return flask.send_from_directory(_review().out, name)


@routes.get("/cases")
def cases() -> ResponseReturnValue:
    review = _review()
    return [
        {
            "name": case.name,
            "distrust": case.distrust,
            "folder": case.results and case.results.name,
            "tools": case.footage.tools,
            "suggested_s": case.footage.suggested_s,
            "synthetic": case.footage.synthetic,
        }
        for case in review.cases
    ]


@routes.get("/cases/<int:number>/tracks")
def tracks(number: int) -> ResponseReturnValue:
    with _review().editing:
        return vars(_review().editor(number).shown())


@routes.get("/cases/<int:number>/points/<int:start_s>/<int:end_s>")
def points(number: int, start_s: int, end_s: int) -> ResponseReturnValue:
    with _review().editing:
        return _review().editor(number).points(start_s, end_s)


@routes.post("/cases/<int:number>/edit")
def edit(number: int) -> ResponseReturnValue:
    with _review().editing:
        _review().editor(number).edit(Edit.model_validate(flask.request.json))
    _review().refresher.soon()
    return tracks(number)


@routes.post("/cases/<int:number>/undo")
def undo(number: int) -> ResponseReturnValue:
    with _review().editing:
        _review().editor(number).undo(Undo.model_validate(flask.request.json).revision)
    _review().refresher.soon()
    return tracks(number)


@routes.get("/cases/<int:number>/marks")
def marks(number: int) -> ResponseReturnValue:
    return _review().marker(number).marks()


@routes.post("/cases/<int:number>/mark")
def mark(number: int) -> ResponseReturnValue:
    _review().marker(number).add(NewMark.model_validate(flask.request.json))
    return marks(number)


@routes.post("/cases/<int:number>/unmark")
def unmark(number: int) -> ResponseReturnValue:
    removal = Removal.model_validate(flask.request.json)
    _review().marker(number).remove(removal.frame, removal.tool)
    return marks(number)


@routes.get("/cases/<int:number>/followed")
def followed(number: int) -> ResponseReturnValue:
    return _review().marker(number).followed()


@routes.get("/cases/<int:number>/playback")
def playback(number: int) -> ResponseReturnValue:
    """The `address` of a video to play or, while a copy is being made, how far that is."""
    case = _review().case(number)
    if "copy" not in flask.request.args and plays_as_it_is(case.recording()):
        return {"address": f"cases/{number}/video"}
    conversion = _review().converter.conversion(case.name, case.recording())
    if conversion.work is None or not conversion.work.done():
        return {"waiting": f"Browsers cannot play this video. A copy is being made: {clock(conversion.done_s)} so far."}
    conversion.work.result()
    return {"address": f"cases/{number}/video?copy"}


@routes.get("/cases/<int:number>/video")
def video(number: int) -> ResponseReturnValue:
    case = _review().case(number)
    if "copy" in flask.request.args:
        return flask.send_file(_review().converter.conversion(case.name, case.recording()).path)
    return flask.send_file(case.recording().path.absolute())


def _refusal(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return {"error": error.name}, error.code or 500
    message = fault_of(error) if isinstance(error, ValidationError) else str(error)
    return {"error": message}, 409 if isinstance(error, OutOfDate) else 400


def create_app(review: Review, token: str) -> flask.Flask:
    """Answers under `/TOKEN/`, and only to requests that name this machine as their host."""
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=LARGEST_REQUEST_BYTES)
    app.extensions["review"] = review
    app.register_blueprint(routes, url_prefix="/<token>")

    @app.url_value_preprocessor
    def check_token(_: str | None, values: dict[str, Any] | None) -> None:
        if values is not None and not secrets.compare_digest(values.pop("token").encode(), token.encode()):
            flask.abort(403)

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    for kind in (UserError, OSError, ValidationError, HTTPException):
        app.register_error_handler(kind, _refusal)
    return app


@dataclass(frozen=True)
class Server:
    """A review that is listening."""

    address: str
    """With the token."""
    waitress: Any

    def run(self) -> None:
        """Answers until Ctrl-C."""
        self.waitress.run()


@contextmanager
def listening(out: Path, video: Path | None, port: int) -> Iterator[Server]:
    """Port 0 is any free one. On leaving, the static pages are brought up to date."""
    token = secrets.token_urlsafe(24)
    with closing(Review(out, video)) as review:
        try:
            server = create_server(create_app(review, token), host=HOST, port=port, threads=6)
        except OSError as error:
            raise UserError(f"port {port}: {error.strerror}; leave out --port to take a free one") from None
        review.refresher.soon()  # The last review may have been killed, or the table edited by hand.
        with closing(server):
            yield Server(f"http://{HOST}:{server.effective_port}/{token}/", server)
