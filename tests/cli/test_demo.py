import json
import shlex
import subprocess
import urllib.request

from benchmarks.harness import COMMAND
from tests.support.replicas import until


def test_the_demo_prints_requests_that_return_a_digest_and_show_a_decision_noticing():
    with subprocess.Popen([*COMMAND, "demo"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            commands = (shlex.split(line) for line in demo.stdout if "curl" in line)
            (_, _, url, _, bearer, _, _, _, seats), (*_, rollout) = next(commands), next(commands)

            def send(body, to=url, method="POST"):
                request = urllib.request.Request(to, body.encode(), dict([bearer.split(": ")]), method=method)
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                    return json.load(response)

            assert send(seats)["node_ids"][0] == "dec-seat-hold"
            until(lambda: "Assumes" not in send(rollout)["text"])
            edit = {"card_data": {"routes": [{"route": "Night", "payments": 410, "failed": 60}]}}
            send(json.dumps(edit), url.replace("v1/digest", "api/boards/harbor/cards/rollout"), "PATCH")
            until(lambda: 'which is now FALSE: "Failed payments, %" is 14.6' in send(rollout)["text"])
        finally:
            demo.terminate()
    assert demo.returncode == 0
