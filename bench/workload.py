"""One made-up configuration of any size, in the source format of terret and of each tool that it is timed beside."""

import json
import random
from dataclasses import dataclass

Files = dict[str, str]
CLIENTS = ["claude", "codex", "copilot", "cursor", "gemini", "opencode"]


@dataclass(frozen=True)
class Item:
    name: str
    body: str
    glob: str

    def page(self, **keys: object) -> str:
        lines = [
            f"{key}: {json.dumps(value)}"
            for key, value in {"description": f"Use for {self.name}.", **keys}.items()
            if value
        ]
        return "\n".join(["---", *lines, "---", "", self.body])


class Workload:
    """At scale 1: 30 rules (20 with a glob), 20 skills, 10 subagents, 10 commands, 5 servers and 4 hooks."""

    def __init__(self, scale: int) -> None:
        self.scale, self.random = scale, random.Random(1)
        self.root = self.text(3000)
        self.rules, self.skills = self.items("rule", 30, 1500), self.items("skill", 20, 2000)
        self.agents, self.commands = (
            self.items("agent", 10, 1000),
            self.items("command", 10, 500, "\nDo it for $ARGUMENTS\n"),
        )
        self.servers = {f"server-{n}": {"command": "true", "args": [str(n)]} for n in range(5 * scale)}
        self.hooks = [f"true hook-{n}" for n in range(4 * scale)]

    def text(self, size: int) -> str:
        words = [
            "keep",
            "each",
            "function",
            "short",
            "and",
            "name",
            "it",
            "well",
            "test",
            "errors",
            "before",
            "merging",
        ]
        return "".join(f"- {' '.join(self.random.choices(words, k=13))}.\n" for _ in range(size // 77))

    def items(self, kind: str, count: int, size: int, end: str = "") -> list[Item]:
        return [
            Item(f"{kind}-{n:03}", self.text(size) + end, f"src/m{n}/**/*.ts" if n % 3 else "")
            for n in range(count * self.scale)
        ]

    def common(self, folder: str, agent: str = "agents/{}.md", command: str = "", tools: bool = True) -> Files:
        """The files that every tool spells alike."""
        files = {f"src/m{n}/index.ts": "export {};\n" for n, rule in enumerate(self.rules) if rule.glob}
        for skill in self.skills:
            home = f"{folder}/skills/{skill.name}"
            files[f"{home}/SKILL.md"] = skill.page(name=skill.name)
            files[f"{home}/references/notes.md"] = skill.body[::-1]
            files[f"{home}/scripts/run.sh"] = f"#!/bin/sh\necho {skill.name}\n"
        grant: dict[str, object] = {"tools": ["Read", "Grep"]}
        for item in self.agents:
            files[f"{folder}/{agent.format(item.name)}"] = item.page(
                name=item.name, **(grant if tools else {"claudecode": grant})
            )
        return files | {f"{folder}/{command.format(item.name)}": item.page() for item in self.commands if command}

    def terret(self, clients: list[str] = CLIENTS) -> Files:
        files = self.common(".terret", command="commands/{}.md")
        files |= {f".terret/rules/{rule.name}.md": rule.page(globs=rule.glob) for rule in self.rules}
        for n, command in enumerate(self.hooks):
            files[f".terret/hooks/hook-{n}/hook.toml"] = (
                f'event = "PreToolUse"\ntools = ["Bash"]\ncommand = "{command}"\n'
            )
        config = f"version = 1\nclients = {json.dumps(clients)}\n"
        return files | {
            "AGENTS.md": self.root,
            ".terret/terret.toml": config,
            ".terret/mcp.json": json.dumps({"mcpServers": self.servers}),
        }

    def rulesync(self) -> Files:
        files = self.common(".rulesync", "subagents/{}.md", "commands/{}.md", tools=False)
        for rule in self.rules:
            files[f".rulesync/rules/{rule.name}.md"] = rule.page(
                globs=rule.glob and [rule.glob], cursor={"alwaysApply": not rule.glob}
            )
        # rulesync has no target for Gemini CLI, so it gets Google's other client.
        targets = ["claudecode", "codexcli", "copilot", "cursor", "antigravity-cli", "opencode"]
        features = ["rules", "mcp", "commands", "subagents", "skills", "hooks"]
        hooks = [{"matcher": "Bash", "command": command} for command in self.hooks]
        return files | {
            "rulesync.jsonc": json.dumps({"targets": targets, "features": features, "delete": True}),
            ".rulesync/rules/root.md": Item("root", self.root, "").page(root=True, globs=["**/*"]),
            ".rulesync/mcp.jsonc": json.dumps({"mcpServers": self.servers}),
            ".rulesync/hooks.jsonc": json.dumps({"version": 1, "hooks": {"preToolUse": hooks}}),
        }

    def ruler(self) -> Files:
        config = f"default_agents = {json.dumps(CLIENTS).replace('gemini', 'gemini-cli')}\n[agents]\nenabled = true\n"
        for name, server in self.servers.items():
            config += f'[mcp_servers.{name}]\ncommand = "true"\nargs = {json.dumps(server["args"])}\n'
        rules = {f".ruler/{rule.name}.md": rule.body for rule in self.rules}
        return self.common(".ruler") | rules | {".ruler/AGENTS.md": self.root, ".ruler/ruler.toml": config}

    def apm(self) -> Files:
        files = self.common(".apm", "agents/{}.agent.md", "prompts/{}.prompt.md")
        for rule in [Item("root", self.root, ""), *self.rules]:
            files[f".apm/instructions/{rule.name}.instructions.md"] = rule.page(applyTo=rule.glob)
        servers = [
            {"name": name, "registry": False, "transport": "stdio", **server} for name, server in self.servers.items()
        ]
        manifest = {
            "name": "bench",
            "version": "1.0.0",
            "targets": CLIENTS,
            "includes": "auto",
            "dependencies": {"apm": [], "mcp": servers},
        }
        groups = [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]} for command in self.hooks]
        # apm picks a hook file's clients by its name, and will not give one file to both Claude Code and Cursor.
        hooks = {".apm/hooks/claude-codex-copilot-gemini-hooks.json": json.dumps({"hooks": {"PreToolUse": groups}})}
        return files | hooks | {"apm.yml": json.dumps(manifest)}
