"""Stand-ins for the agent hosts. Each reads its own files, runs their commands, and has its own events and answers."""

import json
import re
import subprocess


class Claude:
    files = (".claude/settings.json",)
    start, prompt, tool, subagent = "SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart"
    compact, stop = "SessionStart", "Stop"
    shell, capture = "Bash", "mcp__loreboard__capture"

    def __init__(self, terminal, session="one", **env):
        self.root, self.session, self.outputs = terminal.cwd, session, []
        self.env = terminal.env | {"LOREBOARD_HOOK_SECONDS": "60", "LOREBOARD_AUTO_SYNC": "off"} | env

    def handlers(self, name):
        """Yield the command and matcher of each hook for an event, with the event's name in that file."""
        for file in (self.root / one for one in self.files):
            events = json.loads(file.read_text())["hooks"] if file.exists() else {}
            for spelling in self.spellings(name):
                for entry in events.get(spelling, []):
                    yield from ((one["command"], entry.get("matcher"), spelling) for one in entry.get("hooks", [entry]))

    def spellings(self, name):
        return [name]

    def matches(self, matcher, tool):
        return not (matcher and tool) or re.fullmatch(matcher, tool)

    def send(self, name, **fields):
        """Run an event's hooks, and return what the model is told. At most one of them may answer."""
        texts = []
        for command, matcher, spelling in self.handlers(name):
            if self.matches(matcher, fields.get("tool_name")):
                event = json.dumps(self.event(name, spelling, fields))
                options = {"cwd": self.root, "env": self.env, "capture_output": True, "text": True, "timeout": 120}
                done = subprocess.run(["/bin/sh", "-c", command], input=event, **options)
                assert (done.returncode, done.stderr) == (0, "")
                if done.stdout:
                    self.outputs.append((name, json.loads(done.stdout)))
                    texts.append(self.text_of(*self.outputs[-1]))
        assert len(texts) <= 1
        return "".join(texts)

    def event(self, name, _spelling, fields):
        common = {"session_id": self.session, "cwd": str(self.root), "transcript_path": str(self.root / "none")}
        return {"hook_event_name": name, **common, **fields}

    def text_of(self, name, output):
        text = (output.get("hookSpecificOutput") or {}).get("additionalContext")
        assert output == {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
        return text

    def starts(self):
        return self.send(self.start, source="startup")

    def is_asked(self, text):
        return self.send(self.prompt, prompt=text)

    def uses(self, tool, arguments, result=""):
        return self.send(self.tool, tool_name=tool, tool_input=arguments, **self.result(result))

    def result(self, text):
        return {"tool_response": {"stdout": text}}

    def reads(self, path):
        return self.uses("Read", {"file_path": str(self.root / path)})

    def edits(self, *paths):
        return "".join(self.uses("Edit", {"file_path": str(self.root / path)}) for path in paths)

    def runs(self, command, printed=""):
        return self.uses(self.shell, {"command": command}, printed)

    def delegates(self):
        return self.send(self.subagent, agent_id="a1", agent_type="explore")

    def compacts(self):
        return self.send(self.compact, source="compact")

    def stops(self):
        return self.send(self.stop, stop_hook_active=False)


def patch(paths):
    return "*** Begin Patch\n" + "".join(f"*** Update File: {path}\n@@\n-a\n+b\n" for path in paths) + "*** End Patch"


def only(output, key, **others):
    assert output == {key: output.get(key), **others}
    return output[key]


class Codex(Claude):
    files = (".codex/hooks.json",)

    def event(self, name, spelling, fields):
        return super().event(name, spelling, fields) | {"transcript_path": None, "model": "m", "turn_id": "t"}

    def text_of(self, name, output):
        return only(output, "reason", decision="block") if name == self.stop else super().text_of(name, output)

    def result(self, text):
        return {"tool_response": text}

    def reads(self, path):
        return self.runs(f"nl -ba '{path}' | sed -n '1,80p'")

    def edits(self, *paths):
        return self.uses("apply_patch", {"command": patch(paths)})


class Gemini(Claude):
    files = (".gemini/settings.json",)
    prompt, tool, subagent, compact, stop = "BeforeAgent", "AfterTool", None, "PreCompress", "AfterAgent"
    shell, capture = "run_shell_command", "mcp_loreboard_capture"

    def event(self, name, spelling, fields):
        return super().event(name, spelling, fields) | {"timestamp": "2026-01-01T00:00:00Z"}

    def text_of(self, name, output):
        return only(output, "reason", decision="deny") if name == self.stop else super().text_of(name, output)

    def result(self, text):
        return {"tool_response": {"llmContent": f"Output: {text}", "returnDisplay": text}}

    def reads(self, path):
        return self.uses("read_file", {"file_path": path})

    def edits(self, *paths):
        return "".join(self.uses("replace", {"file_path": path}) for path in paths)

    def compacts(self):
        return self.send(self.compact, trigger="manual")


class Cursor(Claude):
    files = (".cursor/hooks.json", ".claude/settings.json")
    start, prompt, tool, subagent = "sessionStart", "beforeSubmitPrompt", "postToolUse", None
    compact, stop = "preCompact", "stop"
    shell, capture = "Shell", "MCP:capture"

    def spellings(self, name):
        return [name, "UserPromptSubmit" if name == self.prompt else name[0].upper() + name[1:]]

    def event(self, name, _spelling, fields):
        common = {"conversation_id": self.session, "cursor_version": "3", "workspace_roots": [str(self.root)]}
        return {"hook_event_name": name, **common, "transcript_path": None, **fields}

    def text_of(self, name, output):
        if name == self.stop:
            return only(output, "followup_message")
        return only(output, "additional_context", **({"continue": True} if name == self.prompt else {}))

    def result(self, text):
        return {"tool_output": json.dumps({"exitCode": 0, "stdout": text}), "cwd": ""}

    def edits(self, *paths):
        return "".join(self.uses("Write", {"file_path": str(self.root / path)}) for path in paths)

    def compacts(self):
        return self.send(self.compact, trigger="auto")

    def stops(self, status="completed"):
        return self.send(self.stop, status=status, loop_count=0)


class VsCode(Claude):
    files = (".github/hooks/loreboard.json", ".claude/settings.json")
    compact, shell, capture = "PreCompact", "run_in_terminal", "mcp_loreboard_capture"

    def spellings(self, name):
        special = {"UserPromptSubmit": "userPromptSubmitted", "Stop": "agentStop"}
        return [name, special.get(name, name[0].lower() + name[1:])]

    def matches(self, _matcher, _tool):
        return True

    def event(self, name, spelling, fields):
        return super().event(name, spelling, fields) | {"timestamp": "2026-01-01T00:00:00Z"}

    def text_of(self, name, output):
        if name == self.stop:
            return only(only(output, "hookSpecificOutput"), "reason", hookEventName=name, decision="block")
        return super().text_of(name, output)

    def result(self, text):
        return {"tool_response": text}

    def starts(self):
        return self.send(self.start, source="new")

    def reads(self, path):
        return self.uses("read_file", {"filePath": str(self.root / path)})

    def edits(self, *paths):
        replacements = [{"filePath": str(self.root / path)} for path in paths]
        return self.uses("multi_replace_string_in_file", {"replacements": replacements})

    def compacts(self):
        return self.send(self.compact, trigger="auto")


class Copilot(VsCode):
    shell, capture = "bash", "loreboard-capture"

    def matches(self, matcher, tool):
        names = (tool, {"view": "Read", "apply_patch": "Edit", "bash": "Bash"}.get(tool, tool))
        return any(Claude.matches(self, matcher, name) for name in names)

    def event(self, name, spelling, fields):
        """The spelling of an event's name picks its format."""
        if spelling[0].isupper():
            common = {"hook_event_name": name, "session_id": self.session, "timestamp": "2026-01-01T00:00:00Z"}
            return common | {"cwd": str(self.root), **fields}
        event = {"sessionId": self.session, "timestamp": 1, "cwd": str(self.root)}
        if name != self.tool:
            return event | {re.sub("_(.)", lambda at: at[1].upper(), key): one for key, one in fields.items()}
        result = {"resultType": "success", "textResultForLlm": fields["tool_result"]["text_result_for_llm"]}
        return event | {"toolName": fields["tool_name"], "toolArgs": fields["tool_input"], "toolResult": result}

    def text_of(self, name, output):
        if name == "userPromptTransformed":
            prompt, _, text = only(output, "modifiedTransformedPrompt").partition("\n\n")
            assert prompt == f"<now/>{self.asked}"
            return text
        return only(output, "reason", decision="block") if name == self.stop else only(output, "additionalContext")

    def spellings(self, name):
        return list(dict.fromkeys(super().spellings(name)))

    def result(self, text):
        return {"tool_result": {"result_type": "success", "text_result_for_llm": text}}

    def is_asked(self, text):
        self.asked = text
        submitted = super().is_asked(text)
        return submitted + self.send("userPromptTransformed", prompt=text, transformed_prompt=f"<now/>{text}")

    def reads(self, path):
        return self.uses("view", json.dumps({"path": str(self.root / path)}))

    def edits(self, *paths):
        return self.uses("apply_patch", patch(paths))

    def delegates(self):
        return self.send(self.subagent, agent_name="explore")

    def stops(self):
        return self.send(self.stop, stop_reason="end_turn")


STAND_INS = {"claude": Claude, "codex": Codex, "gemini": Gemini, "cursor": Cursor, "vscode": VsCode, "copilot": Copilot}
