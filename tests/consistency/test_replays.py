import truerun
from truerun.consistency.replays import replays
from truerun.model import Message, Run, ToolCall


def calling(name, agent=None):
    return Message("assistant", tool_calls=(ToolCall(name, "{}", name),), agent=agent)


def result(name, agent=None):
    return Message("tool", f"{name} done", tool_call_id=name, agent=agent)


def seen(*messages):
    """By step, the contents of the messages that the model is shown."""
    return {each.step: [message.content for message in each.context] for each in replays(Run(messages=list(messages)))}


def test_a_reply_stored_as_several_messages_is_one_decision():
    reply = [Message("assistant", "I'll check both."), calling("a"), calling("b")]
    messages = [Message("user", "Go."), *reply, result("a"), result("b"), Message("assistant", "Done.")]
    first, second = replays(Run(messages=messages))
    assert (first.step, [call.name for call in first.recorded.tool_calls]) == (2, ["a", "b"])
    assert (second.step, [message.role for message in second.context]) == (7, ["user", "assistant", "tool", "tool"])


def test_calls_whose_results_were_not_recorded_stay_decisions_of_their_own():
    assert list(seen(Message("user", "Go."), calling("a"), calling("b"))) == [2, 3]


def test_an_agent_and_its_sub_agents_do_not_see_each_others_turns():
    def helper(request):
        return Message("user", request, agent="helper"), Message("assistant", "Found.", agent="helper")

    assert seen(
        Message("user", "Go.", agent="main"),
        calling("delegate", "main"),
        *helper("Find A."),
        *helper("Find B."),
        calling("unprompted", "other"),
        result("unprompted", "other"),
        Message("assistant", "Its request was not recorded.", agent="other"),
        result("delegate", "main"),
        Message("assistant", "Done.", agent="main"),
    ) == {2: ["Go."], 4: ["Find A."], 6: ["Find B."], 11: ["Go.", "", "delegate done"]}


def test_a_handoff_keeps_the_conversation():
    handoff = [calling("transfer", "triage"), result("transfer", "billing")]
    last = seen(Message("user", "Go."), *handoff, Message("assistant", "Done.", agent="billing"))[4]
    assert last == ["Go.", "", "transfer done"]


def test_real_traces(data):
    [split] = truerun.read(data / "formats/langfuse/claude-agent-2025-12-22.trace.json")
    assert [(each.step, len(each.recorded.tool_calls)) for each in replays(split)] == [(2, 2), (7, 0)]
    nested = next(iter(truerun.read(data / "formats/openinference/openai_agents_openinference_live_spans.json")))
    agents = {each.step: {message.agent for message in each.context} for each in replays(nested)}
    assert (agents[6], agents[13]) == ({"math_specialist"}, {"coordinator"})
