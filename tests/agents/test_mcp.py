"""Through the SDK's own client."""

import asyncio
import os
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from regreen.commands.agent_output import fitted
from regreen.commands.check import check
from regreen.context import Item, Plan, build, count_tokens
from regreen.mcp import mcp_server
from regreen.redact import Redactor
from regreen.trace import Handover, open_store
from regreen.trace.packages import package_records
from tests.forges.conftest import github
from tests.forges.shop import failing, red_run

__all__ = ["github"]
LOG = "".join(f"compiling part {number}\n" for number in range(5000)) + failing()


def call(project, tool, **arguments):
    async def ask():
        async with Client(mcp_server(project.path.resolve(), open_store())) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(ask())
    return ("error: " if result.is_error else "") + result.content[0].text


@pytest.mark.parametrize("mode", ["legacy", pytest.param("auto", marks=pytest.mark.slow)])
def test_the_command_speaks_both_eras_of_the_protocol_on_stdio(shop, mode):
    shop.write({"ci.log": LOG, "test_shop.py": None})
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "regreen", "mcp"], cwd=shop.path, env=dict(os.environ)
    )

    async def ask():
        async with Client(server, mode=mode) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            explained = await client.call_tool("explain", {"target": "ci.log"})
            return names, explained, await client.call_tool("check", {})

    names, explained, checked = asyncio.run(ask())
    assert names == ["explain", "check", "log_slice", "context_package"]
    assert "assert 14 == 10" in explained.content[0].text
    assert "test_total is gone" in checked.content[0].text


def test_a_log_is_explained_and_sliced_within_the_budget(shop):
    shop.write({"ci.log": LOG})
    explained = call(shop, "explain", target="ci.log", budget=400)
    assert "Look at shop.py" in explained and count_tokens(explained) <= 400
    run = explained.split()[1]
    assert call(shop, "log_slice", run=run, first=8, last=9).endswith(
        "\n8 compiling part 7\n9 compiling part 8"
    )
    cut = call(shop, "log_slice", budget=300)
    assert "left out" in cut and count_tokens(cut) <= 300
    assert "lines 1 to 5013" in call(shop, "log_slice", first=9000)


def test_a_runs_context_is_given_as_it_was_sent(shop):
    plan = Plan("Mend the total", "Patch it.", 4000)
    items = [Item("log", LOG[:5000], "tool", "runtime", key=True)]
    package = build(plan, items)
    run = open_store().start("fix", "Mend it", str(shop.path.resolve()))
    run.add(*package_records(1, plan, items, package, Redactor()))
    assert call(shop, "context_package", run=run.id) == package.text
    assert count_tokens(call(shop, "context_package", budget=300)) <= 300 < package.tokens


def test_files_and_runs_outside_the_repository_are_refused(shop, tmp_path):
    (outside := tmp_path / "other.log").write_text(LOG)
    (shop.path / "link.log").symlink_to(outside)
    for target in (str(outside), "../other.log", "link.log"):
        assert "is outside" in call(shop, "explain", target=target)
    assert call(shop, "explain", target="-").startswith("error")  # stdin is the protocol's
    other = open_store().start("explain", "Explain", "example.com/other/project")
    other.add(Handover("collect", {"log": other.keep([b"private\n"])}))
    for name in (other.id, "last"):
        assert "has no stored run" in call(shop, "log_slice", run=name)


def test_only_the_repositorys_own_runs_are_fetched(github, project):
    run = red_run(github, project)
    refused = call(project, "explain", target=run.url.replace("acme", "other"))
    assert "no remote of this repository" in refused and not github.requests
    assert "assert 14 == 10" in call(project, "explain", target=run.url)


@given(st.lists(st.text(max_size=600), max_size=40), st.integers(40, 500), st.booleans())
def test_no_text_is_over_its_budget(lines, budget, whole_lines):
    assert count_tokens(fitted(lines, budget, whole_lines=whole_lines)) <= budget


def test_a_long_call_sends_progress(shop, monkeypatch):
    heard = threading.Event()
    monkeypatch.setattr("regreen.mcp._HEARTBEAT_SECONDS", 0.01)
    monkeypatch.setattr("regreen.mcp.check", lambda *a, **k: heard.wait(60) and check(*a, **k))

    async def hear(*_):
        heard.set()

    async def ask():
        async with Client(mcp_server(shop.path.resolve(), open_store())) as client:
            tools = (await client.list_tools()).tools
            assert not any("context" in tool.input_schema["properties"] for tool in tools)
            return await client.call_tool("check", {}, progress_callback=hear)

    assert not asyncio.run(ask()).is_error and heard.is_set()
