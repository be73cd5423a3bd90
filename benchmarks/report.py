"""Results as JSON and as a Markdown table, with what they were measured on."""

import json
import os
import platform
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

from .case import PeerResult, Result
from .machines import Host

_PACKAGES = (
    "numpy",
    "scipy",
    "numba",
    "cupy",
    "torch",
    "scikit-learn",
    "genieclust",
    "fastami",
    "hdbscan",
    "cuml",
)
_COLUMNS = (
    "Case",
    "Time",
    "Peer",
    "Its time",
    "Speed-up",
    "Target",
    "Verdict",
    "Floor",
    "Value checked",
)


def environment(machine: Host) -> dict[str, Any]:
    versions = {f"{package.name} {package.version}" for package in metadata.distributions()}
    blas = {
        f"{pool['internal_api']} {pool['version']} for {pool.get('architecture')} × {pool['num_threads']}"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return {
        "Back end": machine.backend,
        "Hardware": machine.hardware(),
        "Cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(),
        "Python": platform.python_version(),
        "Packages": ", ".join(sorted(version for version in versions if version.startswith(_PACKAGES))),
        "BLAS kernels × threads": ", ".join(sorted(blas)),
    }


class Report:
    """Rewrites its files after each case. Rows of earlier runs in the same environment are kept."""

    def __init__(self, folder: Path, backend: str, environment: dict[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{backend}.json"
        self.environment = environment
        self.results: dict[str, Result] = {}
        earlier = json.loads(self.path.read_text(encoding="utf-8")) if self.path.exists() else {}
        if earlier.get("environment") == environment:
            for row in earlier["results"]:
                peers = [PeerResult(**peer) for peer in row.pop("peers")]
                self.results[row["name"]] = Result(**row, peers=peers)

    def add(self, result: Result) -> None:
        self.results[result.name] = result
        content = {"environment": self.environment, "results": list(map(asdict, self.results.values()))}
        _replace(self.path, json.dumps(content, indent=1, ensure_ascii=False))
        _replace(self.path.with_suffix(".md"), self._markdown())

    def _markdown(self) -> str:
        results = list(self.results.values())
        facts = self.environment | {"Commit": ", ".join(dict.fromkeys(result.commit for result in results))}
        verdicts = ", ".join(
            f"{count} {name}" for name, count in Counter(each.verdict for each in results).items()
        )
        headlines = sorted(
            (each for each in results if each.headline is not None), key=lambda each: each.headline or 0
        )
        lines = [
            f"# Benchmark results: {self.path.stem.upper()}",
            "",
            *_table(_COLUMNS[:5], map(_headline, headlines)),
            "Times are medians of whole public calls, by [this method](../benchmarks.md#method).",
            f"Targets: {verdicts}.",
            "",
            *(f"- {name}: {value}" for name, value in facts.items()),
            "",
        ]
        for section in dict.fromkeys(result.section for result in results):
            lines += [
                f"## {section}",
                "",
                *_table(_COLUMNS, (rows(each) for each in results if each.section == section)),
            ]
        return "\n".join(lines).rstrip()


def _table(columns: tuple[str, ...], lines: Iterable[str]) -> list[str]:
    return [_line(columns), _line(("---",) * len(columns)), *lines, ""]


def _headline(result: Result) -> str:
    """The case beside its fastest peer."""
    peers = sorted(
        (peer for peer in result.peers if peer.status == "right"), key=lambda peer: peer.seconds or 0
    )
    return _line(
        (result.name, _duration(result.seconds), *(_peer_cells(peers[0], None)[:3] if peers else ("",) * 3))
    )


def _replace(path: Path, text: str) -> None:
    """In one step, so that a killed run leaves no half-written file."""
    draft = path.with_suffix(".tmp")
    draft.write_text(text + "\n", encoding="utf-8")
    draft.replace(path)


def rows(result: Result) -> str:
    """One line for the case, and one for each peer beyond the first."""
    time, targets = _duration(result.seconds), []
    if result.target_seconds is not None:
        targets.append(_duration(result.target_seconds))
    if result.peak_bytes is not None and result.allowed_bytes is not None:
        time += f", peak {result.peak_bytes / 2**20:,.0f} MiB"
        targets.append(f"{result.allowed_bytes / 2**20:,.0f} MiB")
    first, *others = [_peer_cells(peer, result.or_seconds) for peer in result.peers] or [("",) * 4]
    target = "; ".join(filter(None, [*targets, first[3]]))
    verdict = f"failed: {result.error}" if result.error else result.verdict
    floor = f"{_duration(result.floor_seconds)} ({result.floor})" if result.floor else ""
    lines = [_line((result.name, time, *first[:3], target, verdict, floor, result.checked))]
    return "\n".join(lines + [_line(("", "", *cells, "", "", "")) for cells in others])


def _peer_cells(peer: PeerResult, or_seconds: float | None) -> tuple[str, ...]:
    remarks = "; ".join(filter(None, ["" if peer.status == "right" else peer.status, peer.note, peer.scaled]))
    time = f"{_duration(peer.seconds)} ({remarks})" if peer.seconds and remarks else remarks
    target = _times(peer.target) + (f" or {_duration(or_seconds)}" if or_seconds else "")
    return peer.name, time or _duration(peer.seconds), _times(peer.ratio), target


def _line(cells: tuple[str, ...]) -> str:
    return "| " + " | ".join(cell.replace("|", "/") for cell in cells) + " |"


def _three_digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _times(ratio: float | None) -> str:
    return "" if ratio is None else f"{_three_digits(ratio)}×"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    units = ((3600, "h"), (1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((pair for pair in units if seconds >= pair[0]), (1e-9, "ns"))
    return f"{_three_digits(seconds / size)} {unit}"
