"""A chat handler that answers with a card's current values. Put your own logic, or a model, in `answer`.

LOREBOARD_CHAT_HANDLER="python examples/chat_handler.py" loreboard serve
"""

import json
import sys
import urllib.request

# `serverUrl` holds a credential, so it must not go through a proxy.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def answer(question, history, values):
    lines = [f"- {name}: {json.dumps(value, ensure_ascii=False)[:200]}" for name, value in values.items()]
    named = [line for name, line in zip(values, lines, strict=True) if name.lower() in question.lower()]
    asked = sum(message["role"] == "user" for message in history)
    return "\n".join([f"Answer {asked}:", *(named or lines or ["This card computes nothing."])])


def main():
    job = json.load(sys.stdin.buffer)

    def call(tool, **args):
        body = json.dumps({"tool": tool, "args": {"card_id": job["cardId"], **args}}).encode()
        url = f"{job['serverUrl']}/api/boards/{job['boardId']}/mcp"
        with OPENER.open(urllib.request.Request(url, body, {"Content-Type": "application/json"}), timeout=30) as reply:
            return json.load(reply)["data"]

    history = call("inspect.chat-messages-on-cards", all_turns=True)["messages"]
    # Later messages may already be waiting behind this one.
    history = history[: [message["id"] for message in history].index(job["lastChatEntryId"]) + 1]
    values = call("inspect.card-definition-and-runtime")["runtime_data"]["computed_values"]
    reply = answer(history[-1]["text"], history, values)
    call("stage-ai-response-and-any-attachments", text=reply, turn_id=job["turnId"])


if __name__ == "__main__":
    main()
