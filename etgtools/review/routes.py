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

from etgtools.corrections.store import parse_entries
from etgtools.review import outlines, state
from etgtools.review.pictures import Pictures
from etgtools.review.session import ConflictError, Session
from gazemodel.errors import InputError

STATIC_FOLDER = Path(__file__).with_name("static")


class Api:
    """One method for each request; its parameters come from the path, the query or the JSON body."""

    def __init__(self, session: Session, pictures: Pictures) -> None:
        self.session, self.pictures, self.sources = session, pictures, session.sources

    def routes(self) -> list[Route]:
        recording, location = "/recordings/{index:int}", "/locations/{index:int}"
        return [
            _route("GET", "/study", lambda: state.overview(self.session)),
            _route("GET", "/changes", lambda seen: state.changes(self.session, seen)),
            _route("GET", "/audit", lambda: {"estimate": str(self.session.audit() or "")}),
            _route("POST", "/save", self.save),
            _route("POST", "/undo", lambda action: {"id": self.session.undo(action)}),
            _route("GET", f"{recording}/fixations", self.fixations),
            _route("GET", f"{recording}/frame", self.frame),
            _route("POST", f"{recording}/proposals", self.proposals),
            _route("POST", f"{recording}/offset", self.offset),
            _route("GET", location + "/tiles/{level:int}/{column:int}/{row:int}", self.tile),
            _route("GET", location + "/outlines/{layer}", self.outlines),
            _route("GET", f"{location}/draft", self.draft),
        ]

    def save(self, entries: Any, seen: str) -> dict[str, str]:
        return {"id": self.session.save(parse_entries(entries), str(seen))}

    def fixations(self, index: int) -> Response:
        return Response(state.fixations_json(self.session, index), media_type="application/json")

    def frame(self, index: int, time_ms: str) -> Response:
        video = self.sources.recordings[index].video
        return Response(self.pictures.frame(video, float(time_ms)), media_type="image/jpeg")

    def proposals(self, index: int, start_ms: float, end_ms: float, pano_x: float, pano_y: float) -> Response:
        anchor = {"start_ms": start_ms, "end_ms": end_ms, "pano_x": pano_x, "pano_y": pano_y}
        proposed = self.session.proposals(index, {key: float(value) for key, value in anchor.items()})
        return Response(proposed.to_json(orient="index"), media_type="application/json")

    def offset(self, index: int, start_ms: float, picture: str, x: float, y: float) -> dict[str, Any]:
        point_px, on_panorama = np.array([x, y], float), picture == "panorama"
        offset_px, target_px = self.session.offset_to(index, float(start_ms), point_px, on_panorama)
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
        polygons = outlines.text_draft(self.sources.locations[index], self.sources.text_detector)
        return [polygon.tolist() for polygon in polygons]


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
        except (InputError, ValueError) as error:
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
