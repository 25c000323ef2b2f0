"""Run the review page on this computer."""

import secrets
import socket
import threading
from contextlib import suppress

import uvicorn

from etgtools.review.guard import HOST, Guard
from etgtools.review.pictures import OPEN_PANORAMAS, Pictures
from etgtools.review.routes import create_app
from etgtools.review.session import Session
from gazemodel.errors import InputError


class ReviewServer:
    """Listens from the moment it is made, so `address` may be opened before `run` is called."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(
                f"port {port} is taken or not allowed; choose another, or leave out `port`"
            ) from error
        # Replies would otherwise wait 40 ms between their header and their body.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token, ticket = secrets.token_hex(16), secrets.token_hex(16)
        origin = f"http://{HOST}:{self._socket.getsockname()[1]}"
        self.address, self.single_use_address = f"{origin}/{token}/", f"{origin}/{ticket}/"
        self._locations, self._pictures = session.sources.locations, Pictures()
        config = uvicorn.Config(
            Guard(create_app(session, self._pictures, token), token, ticket),
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until Ctrl-C, or until another thread calls `stop`."""
        preparing = threading.Thread(target=self._cut_tiles)
        preparing.start()
        try:
            with self._socket, suppress(KeyboardInterrupt):
                self._server.run([self._socket])
        finally:
            self.stop()
            preparing.join()

    def stop(self) -> None:
        self._server.should_exit = True

    def _cut_tiles(self) -> None:
        for location in self._locations[:OPEN_PANORAMAS]:
            if not self._server.should_exit:
                with suppress(InputError):  # The page reports it when it asks for this picture.
                    self._pictures.tiles(location.picture, location.scene)
