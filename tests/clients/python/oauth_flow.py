"""Takes the official Python client through OAuth. `oauth.test.ts` runs it, and approves in a browser.

Usage: oauth_flow.py MCP_URL MODE PROGRAM. Prints the URL to open, then a JSON line of what happened.
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth, Tokens
from mcp.types import TextContent

NAME = "Python client"


async def ask_for_approval(url: str) -> None:
    print(url, flush=True)


async def run(client: Client, program: str) -> object:
    [block] = (await client.call_tool("code_mode", {"code": program})).content
    assert isinstance(block, TextContent)
    return json.loads(block.text)["result"]


async def refresh_as_another_process(url: str, tokens: Tokens) -> str:
    """The client refreshes once for each store, so a race needs several."""
    user = BrowserAuth(NAME, open_url=ask_for_approval).for_server(url)
    await user.set_tokens(tokens)
    return (await user.refresh()).access_token


async def status_with(url: str, token: str) -> int:
    async with httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, trust_env=False) as http:
        return (await http.post(url, json={"jsonrpc": "2.0", "id": 1, "method": "ping"})).status_code


async def main(url: str, mode: str, program: str) -> None:
    auth = BrowserAuth(NAME, open_url=ask_for_approval)
    user = auth.for_server(url)
    async with Client(url, auth=auth, mode=mode) as client:
        results = [await run(client, program)]
        first = await user.get_tokens()
        assert first is not None
        successors = await asyncio.gather(*(refresh_as_another_process(url, first) for _ in range(3)))
        own = (await user.refresh()).access_token
        results.append(await run(client, program))

    before = await status_with(url, own)
    revoked = await user.delete_tokens()
    report = {
        "results": results,
        "distinct_successors": len({*successors, own}),
        "rotated": own != first.access_token,
        "revoked": revoked,
        "statuses": [before, await status_with(url, own)],
    }
    print(json.dumps(report))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
