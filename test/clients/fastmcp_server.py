"""A FastMCP server on standard input and output, or with the argument http at a port that it prints."""

import socket
import sys
from pathlib import Path

import httpx2
import uvicorn
from fastmcp import FastMCP

server = FastMCP("desk")


@server.tool
def read(path: str) -> str:
    """Reads a file."""
    return Path(path).read_text()


@server.tool
async def get(url: str) -> str:
    """Fetches a page."""
    async with httpx2.AsyncClient() as client:
        return (await client.get(url)).raise_for_status().text


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.http_app(), log_level="warning")).run([listener])
else:
    server.run(show_banner=False)
