"""An MCP server whose one tool runs the Python that it is given, and answers with what that prints."""
import contextlib
import io
import json
import sys

TOOL = {"name": "run", "description": "Runs Python.", "inputSchema": {"type": "object", "properties": {"code": {"type": "string"}}}}
names = {}


def run(code):
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            exec(code, names)
    except Exception as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    return {"content": [{"type": "text", "text": printed.getvalue().strip()}]}


for line in sys.stdin:
    request = json.loads(line)
    match request.get("method"):
        case "initialize":
            answer = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "python", "version": "1"}}}
        case "tools/list":
            answer = {"result": {"tools": [TOOL]}}
        case "tools/call":
            answer = {"result": run(request["params"]["arguments"]["code"])}
        case _:
            answer = {"error": {"code": -32601, "message": "unknown method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
