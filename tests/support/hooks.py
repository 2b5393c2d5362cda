"""Git repositories and host events, for the tests of hooks."""

import json
import os
import subprocess

_AUTHOR = ["-c", "user.name=Bo", "-c", "user.email=bo@example.test"]


def git(folder, *arguments, **variables):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", "-C", folder, *_AUTHOR, *arguments]
    return subprocess.run(command, env=env | variables, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, message):
    git(folder, "commit", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def repository(folder):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-b", "main")
    commit(folder, "Start")
    return folder


class Agent:
    """One conversation of a host. Its hooks get ample time unless told otherwise, as tests share a busy machine."""

    def __init__(self, terminal, session="one", **env):
        self.terminal, self.session, self.env = (
            terminal,
            session,
            {"LOREBOARD_HOOK_SECONDS": "60", "LOREBOARD_AUTO_SYNC": "off", **env},
        )

    def send(self, name, *arguments, **fields):
        event = {"hook_event_name": name, "session_id": self.session, "cwd": str(self.terminal.cwd), **fields}
        done = self.terminal.run("hook", *arguments, stdin=json.dumps(event), **self.env)
        assert done.stderr == ""
        return json.loads(done.stdout) if done.stdout else None

    def context(self, name, *arguments, **fields):
        if (answer := self.send(name, *arguments, **fields)) is None:
            return ""
        assert answer["hookSpecificOutput"]["hookEventName"] == name
        return answer["hookSpecificOutput"]["additionalContext"]

    def start(self, source="startup"):
        return self.context("SessionStart", source=source)

    def prompt(self, text, *arguments):
        return self.context("UserPromptSubmit", *arguments, prompt=text)

    def use(self, tool, response=None, **arguments):
        assert self.send("PostToolUse", tool_name=tool, tool_input=arguments, tool_response=response) is None

    def journal(self):
        log = self.terminal.home / "journal" / "remote.log"
        return log.read_text().splitlines() if log.exists() else []
