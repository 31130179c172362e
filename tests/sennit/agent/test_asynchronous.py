import asyncio
import threading

import pytest

from sennit import Agent, tool
from sennit.hooks import AfterInvocationEvent, BeforeToolCallEvent
from sennit_cli.standins.bedrock import Reply, tool_use


def quiet(*tools, **options):
    return Agent(tools=tools, callback_handler=None, **options)


def calls(name):
    return Reply([tool_use(name, {})])


def test_coroutine_tools_and_hooks_run_on_the_callers_loop(bedrock):
    loops = []

    async def note(event=None):
        loops.append(asyncio.get_running_loop())

    async def main():
        agent = quiet(note)
        agent.hooks.add_callback(BeforeToolCallEvent, note)
        events = [event async for event in agent.stream_async("Go.")]
        assert "".join(event.get("data", "") for event in events) == str(events[-1]["result"]) == "Done."
        assert loops == [asyncio.get_running_loop()] * 2
        assert str(agent("A plain call, as in a notebook.")) == "Again."
        assert len(loops) == 4

    bedrock.script += [calls("note"), "Done.", calls("note"), "Again."]
    asyncio.run(main())


def test_a_coroutine_tool_that_times_out_is_cancelled(bedrock, sent_results):
    ended = asyncio.Event()

    @tool(timeout=0.2)
    async def hang():
        try:
            await asyncio.sleep(60)
        finally:
            ended.set()

    async def main():
        await quiet(hang).invoke_async("Go.")
        await asyncio.wait_for(ended.wait(), 5)

    bedrock.script += [calls("hang"), "Done."]
    asyncio.run(main())
    assert "timed out" in sent_results()[0][1]


@pytest.mark.parametrize("kind", ["coroutine", "thread"])
def test_the_agent_is_usable_after_a_cancellation(bedrock, kind):
    started, release = threading.Event(), threading.Event()

    async def coroutine():
        started.set()
        await asyncio.sleep(600)

    def thread():
        started.set()
        release.wait(30)
        return "finished"

    async def after(event):
        await asyncio.sleep(0)

    async def main():
        agent = quiet(coroutine, thread)
        agent.hooks.add_callback(AfterInvocationEvent, after)
        task = asyncio.create_task(agent.invoke_async("Go."))
        await asyncio.to_thread(started.wait, 30)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        release.set()
        assert str(agent("A plain call, which blocks the loop.")) == "Next."
        assert ("finished" if kind == "thread" else "outcome is unknown") in str(agent.messages[2])

    bedrock.script += [calls(kind), "Next."]
    asyncio.run(main())


def test_the_agent_is_usable_after_leaving_a_stream(bedrock):
    async def main():
        agent = quiet()
        async for event in agent.stream_async("One."):
            if "data" in event:
                break
        return await agent.invoke_async("Two.")

    bedrock.script += ["Left unread.", "Second."]
    assert str(asyncio.run(main())) == "Second."


def test_more_agents_than_the_loops_pool_has_threads_run_at_once(bedrock):
    count = 34
    barrier = asyncio.Barrier(count)

    async def meet():
        await barrier.wait()

    async def main():
        return await asyncio.gather(*(quiet(meet).invoke_async("Go.") for _ in range(count)))

    bedrock.script += [calls("meet") for _ in range(count)] + ["Met."] * count
    assert [str(result) for result in asyncio.run(main())] == ["Met."] * count


def test_an_awaited_agent_spends_from_its_parents_limits(bedrock):
    async def ask():
        return str(await quiet().invoke_async("Inner."))

    bedrock.script += [calls("ask"), Reply("Inner answer.", usage={"outputTokens": 5000})]
    result = asyncio.run(quiet(ask, limits={"output_tokens": 5000}).invoke_async("Go."))
    assert result.stop_reason == "limit_output_tokens"


@pytest.mark.parametrize("grouped", [False, True])
def test_an_awaited_agent_passes_its_interrupt_up(bedrock, grouped):
    answers = []

    @tool(context=True)
    async def pay(tool_context):
        answers.append(tool_context.interrupt("approve"))

    async def ask():
        if not grouped:
            return str(await quiet(pay).invoke_async("Pay."))
        async with asyncio.TaskGroup() as group:
            task = group.create_task(quiet(pay).invoke_async("Pay."))
        return str(task.result())

    agent = quiet(ask)
    bedrock.script += [calls("ask"), calls("pay"), "Paid.", "Done."]
    [interrupt] = asyncio.run(agent.invoke_async("Go.")).interrupts
    answer = [{"interruptResponse": {"interruptId": interrupt.id, "response": "yes"}}]
    assert str(asyncio.run(agent.invoke_async(answer))) == "Done."
    assert answers == ["yes"]


def test_gathered_agents_pause_together(bedrock):
    paid = []

    @tool(context=True)
    def pay(tool_context):
        paid.append(tool_context.interrupt("approve"))

    async def ask():
        await asyncio.gather(quiet(pay).invoke_async("One."), quiet(pay).invoke_async("Two."))

    agent = quiet(ask)
    bedrock.script += [calls("ask"), calls("pay"), calls("pay"), "Paid.", "Paid.", "Done."]
    interrupts = asyncio.run(agent.invoke_async("Go.")).interrupts
    answers = [{"interruptResponse": {"interruptId": each.id, "response": "yes"}} for each in interrupts]
    assert str(agent(answers)) == "Done."
    assert paid == ["yes", "yes"]
