"""The rows on whole commands, each from a cold process."""

from benchmarks import tables
from benchmarks.bench import ZOO, Bench
from benchmarks.contest import closing, race, race_commands, run

_PROMPT_SECONDS, _MOST_BYTES = 0.3, 2e9


def cold(bench: Bench) -> None:
    bench.versions("tsn")
    script = [bench.peers, "-m", "benchmarks.peers.labelling", bench.home / "resnet50.pt"]
    run(script)
    commands = {
        "`zoo predict`": [ZOO, "predict", bench.clips[0], "--model", "bench-tsn"],
        "the peer's script": [*script, bench.clips[0]],
    }
    results = race_commands(commands, bench.rounds(5))
    tables.comparison("One label from a cold process, TSN-R50:", results, {"the peer's script": 2})
    commands = {f"`zoo {words}`": [ZOO, *words.split()] for words in ("--help", "registry list")}
    rows = [
        [name, *tables.timing(result), tables.verdict("0.3 s", tables.median(result) <= _PROMPT_SECONDS)]
        for name, result in race_commands(commands, bench.rounds(9)).items()
    ]
    tables.table("Commands that load no model:", ["Command", *tables.TIMING, "Target"], rows)


def stream(bench: Bench) -> None:
    bench.versions("2s-lstm")
    seconds = 10 if bench.quick else 120
    file, version = bench.long_file(720, seconds), "bench-2s-lstm"
    with closing({"`Predictor.stream`, once loaded": bench.ours("inference:Model", name=version)}) as model:
        race(model, [("stream", bench.long_file(720, 10))], warm_up=0)
        results = race(model, [("stream", file)] * bench.rounds(2), warm_up=0)
    command = [ZOO, "stream", file, "--model", version]
    results |= race_commands({"`zoo stream`, with its start": command}, bench.rounds(2), warm_up=0)
    rows = []
    for name, result in results.items():
        speed = seconds / tables.median(result)
        rows.append(
            [name, *tables.timing(result), f"{speed:.1f}×", tables.at_least(speed, bench.target(10, 5))]
        )
    title = f"The default detector on {seconds} s of 720p H.264 at 30 frames a second:"
    tables.table(title, ["Interface", *tables.TIMING, "Real time", "Target"], rows)


def memory(bench: Bench) -> None:
    bench.versions("tsn")
    rows = []
    for height, seconds in [(240, 60), (2160, 4)] if bench.quick else [(240, 7200), (2160, 30)]:
        result = run([ZOO, "predict", bench.long_file(height, seconds), "--model", "bench-tsn"])
        cells = [tables.duration(tables.median(result)), tables.memory(result.peak)]
        rows.append(
            [f"{seconds:,} s at {height}p", *cells, tables.verdict("2 GB", result.peak < _MOST_BYTES)]
        )
    tables.table(
        "`zoo predict` with TSN-R50 on large files:", ["File", "Time", "Peak memory", "Target"], rows
    )
