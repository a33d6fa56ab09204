"""Lists toolrack's tools with the official MCP client, and calls one: python client.py NAME JSON"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(name: str, arguments: str = "{}") -> int:
    url = os.environ.get("TOOLRACK_URL", "http://127.0.0.1:7070") + "/mcp"
    headers = {"Authorization": "Bearer " + os.environ["TOOLRACK_TOKEN"]}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=None) as http,
        Client(streamable_http_client(url, http_client=http)) as toolrack,
    ):
        listing = await toolrack.list_tools()
        print(*(tool.name for tool in listing.tools))
        result = await toolrack.call_tool(name, json.loads(arguments))
    print(result.content[0].text)
    return 1 if result.is_error else 0


sys.exit(asyncio.run(main(*sys.argv[1:])))
