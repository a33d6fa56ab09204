"""Serves the tool of tools/quote.ts with FastMCP, over the transport that the first argument names.

With REMOTE_URL, it passes calls on to that server instead.
"""

import os
import socket
import sys
from typing import Annotated, Any, Literal

import uvloop
from fastmcp import FastMCP
from pydantic import Field

server = FastMCP("peer", version="1.0.0")


# It is async, which spares it a thread, and like the other peers' it has no output schema to be checked against.
@server.tool(output_schema=None)
async def quote(
    sku: Annotated[str, Field(min_length=1, description="The stock code")],
    quantity: Annotated[int, Field(gt=0)],
    currency: Literal["EUR", "USD"] = "EUR",
) -> dict[str, Any]:
    """Price an order line."""
    return {"sku": sku, "cents": quantity * 250, "currency": currency}


if "REMOTE_URL" in os.environ:
    from fastmcp import Client
    from fastmcp.server import create_proxy

    server = create_proxy(Client(os.environ["REMOTE_URL"], auth=os.environ["REMOTE_TOKEN"]))


async def serve_http() -> None:
    import uvicorn

    app = server.http_app(stateless_http=True, json_response=True)
    authorization = (b"authorization", f"Bearer {os.environ['TOOLRACK_TOKEN']}".encode())

    async def guarded(scope, receive, send) -> None:
        if scope["type"] != "http" or authorization in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401})
        await send({"type": "http.response.body"})

    listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])), reuse_port=True)
    print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    config = uvicorn.Config(guarded, http="httptools", ws="none", lifespan="on", access_log=False, log_level="warning")
    await uvicorn.Server(config).serve([listener])


uvloop.run(serve_http() if sys.argv[1] == "http" else server.run_stdio_async(show_banner=False))
