"""The page's requests. They name recordings and locations by number, so none can name a file."""

import inspect
import json
import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from etgtools.corrections import Shape
from etgtools.corrections.store import parse_entries
from etgtools.review import outlines, state
from etgtools.review.pictures import Pictures
from etgtools.review.player import Player, frame_number
from etgtools.review.session import ConflictError, Session
from etgtools.review.steps import listed_steps

STATIC_FOLDER = Path(__file__).with_name("static")


class Api:
    """One method for each request; its parameters come from the path, the query or the JSON body."""

    def __init__(self, session: Session, pictures: Pictures) -> None:
        self.session, self.pictures, self.sources = session, pictures, session.sources
        self.player = Player()

    def routes(self) -> list[Route]:
        recording, location = "/recordings/{index:int}", "/locations/{index:int}"
        return [
            _route("GET", "/study", lambda: state.overview(self.session)),
            _route("GET", "/changes", lambda seen: state.changes(self.session, seen)),
            _route("GET", "/audit", lambda: {"estimate": str(self.session.audit() or "")}),
            _route("POST", "/save", self.save),
            _route("GET", "/steps", lambda: listed_steps(self.session.store.actions())),
            _route("POST", "/standing", self.standing),
            _route("GET", f"{recording}/details", lambda index: state.details(self.session, index)),
            _route("GET", f"{recording}/clip", self.clip),
            _route("GET", f"{recording}/frame", self.frame),
            _route("POST", f"{recording}/proposals", self.proposals),
            _route("POST", f"{recording}/offset", self.offset),
            _route("GET", location + "/tiles/{level:int}/{column:int}/{row:int}", self.tile),
            _route("GET", location + "/outlines/{layer}", self.outlines),
            _route("GET", f"{location}/draft", self.draft),
        ]

    def save(self, entries: Any, seen: str) -> dict[str, str]:
        return {"id": self.session.save(parse_entries(entries), str(seen))}

    def standing(self, action: str, stands: bool) -> dict[str, str]:
        self.session.set_standing(action, stands)
        return {"id": action}

    def clip(self, index: int, count: str, first: str = "0", step: str = "1", time_ms: str = "") -> Response:
        """Frames from the number `first`, or from the one at a time on the gaze clock."""
        mapping = self.session.mapping(index)
        number = frame_number(mapping, float(time_ms)) if time_ms else int(first)
        content = self.player.clip(mapping, number, int(count), int(step))
        return Response(content, media_type="application/octet-stream")

    def frame(self, index: int, time_ms: str) -> Response:
        video = self.sources.recordings[index].video
        return Response(self.pictures.frame(video, float(time_ms)), media_type="image/jpeg")

    def proposals(
        self, index: int, start_ms: float, end_ms: float, pano_x: float, pano_y: float, location: str
    ) -> Response:
        anchor = {"start_ms": start_ms, "end_ms": end_ms, "pano_x": pano_x, "pano_y": pano_y}
        proposed = self.session.proposals(
            index, location, {key: float(value) for key, value in anchor.items()}
        )
        return Response(proposed.to_json(orient="index"), media_type="application/json")

    def offset(self, index: int, start_ms: float, location: str | None, x: float, y: float) -> dict[str, Any]:
        offset_px, target_px = self.session.offset_to(
            index, float(start_ms), np.array([x, y], float), location
        )
        x_px, y_px = offset_px.round(2).tolist()
        return {"x_px": x_px, "y_px": y_px, "target_px": target_px.tolist()}

    def tile(self, index: int, level: int, column: int, row: int) -> Response:
        location = self.sources.locations[index]
        tile = self.pictures.tiles(location.picture, location.scene)[level, column, row]
        return Response(tile, media_type="image/jpeg")

    def outlines(self, index: int, layer: str) -> list[dict[str, Any]]:
        trace = {"regions": outlines.region_outlines, "text": outlines.mask_outlines}[layer]
        return trace(self.sources.locations[index])

    def draft(self, index: int) -> list[Any]:
        """The detector's shapes, each named by its place, without those that were taken up before."""
        location = self.sources.locations[index]
        known = {shape.id for shape in self.session.corrections().entries if isinstance(shape, Shape)}
        polygons = outlines.text_draft(location, self.sources.text_detector)
        shapes = {f"{location.name} {polygon[0, 0]} {polygon[0, 1]}": polygon for polygon in polygons}
        return [{"id": id, "points_px": points.tolist()} for id, points in shapes.items() if id not in known]


def _route(method: str, path: str, handler: Callable[..., Any]) -> Route:
    def respond(request: Request, body: bytes) -> Response:
        try:
            arguments = {**request.query_params, **json.loads(body or "{}"), **request.path_params}
            inspect.signature(handler).bind(**arguments)
        except (TypeError, ValueError) as error:
            return PlainTextResponse(f"Not a request that the page makes ({error}).", 400)
        try:
            reply = handler(**arguments)
        except OSError as error:
            return PlainTextResponse(f"{error.filename}: {error.strerror}.", 507)
        except LookupError:
            return PlainTextResponse("This study has no such item.", 404)
        except (ValueError, TypeError) as error:
            return PlainTextResponse(str(error), 409 if isinstance(error, ConflictError) else 400)
        return reply if isinstance(reply, Response) else JSONResponse(reply)

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(respond, request, await request.body())

    return Route(path, endpoint, methods=[method])


def create_app(session: Session, pictures: Pictures, token: str) -> Starlette:
    # Windows takes these from its registry, where they are often wrong, and browsers then refuse the files.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    routes = [
        Mount(f"/{token}/api", routes=Api(session, pictures).routes()),
        Mount(f"/{token}", StaticFiles(directory=STATIC_FOLDER, html=True)),
    ]
    return Starlette(routes=routes)
