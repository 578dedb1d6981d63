"""A real collection of 170 skills syncs to six clients, stays as it is, and cleans away byte for byte."""

import shutil

from common import SIX_CLIENTS, choose_clients, corpus, equal, expect, finish, project, snapshot, terret, terret_json

plugins = corpus("wshobson+agents") / "plugins"
folder = project()
choose_clients(folder, *SIX_CLIENTS)
for kind in ("skills", "agents", "commands"):
    for part in plugins.glob(f"*/{kind}"):
        shutil.copytree(part, folder / ".terret" / kind, dirs_exist_ok=True)
before = snapshot(folder)

deliveries = terret_json("sync", cwd=folder)["deliveries"]
surfaces = sorted({delivery["surface"] for delivery in deliveries})
equal(sorted({surface.split(".")[0] for surface in surfaces}), sorted(SIX_CLIENTS), "six clients are served")
for surface in surfaces:
    got = [delivery for delivery in deliveries if delivery["surface"] == surface and delivery["form"] != "none"]
    counts = [sum(delivery["kind"] == kind for delivery in got) for kind in ("skill", "agent", "command")]
    equal(counts, [170, 4, 7], f"{surface} gets every skill, subagent and command")
    expect(all((folder / path).is_file() for delivery in got for path in delivery["paths"]), f"{surface}'s files exist")

times = {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}
equal(terret_json("sync", cwd=folder)["changes"], [], "a second sync plans nothing")
expect({path: path.lstat().st_mtime_ns for path in folder.rglob("*")} == times, "a second sync touches nothing")
terret("clean", cwd=folder)
expect(snapshot(folder) == before, "clean gives back the tree")
finish()
