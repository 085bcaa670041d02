"""The rows on a model that is loaded already."""

from benchmarks import tables
from benchmarks.bench import ZOO, Bench
from benchmarks.contest import Failed, closing, race, race_commands

INT8, PLAIN, MMACTION = "zoo, int8", "decord + torchvision", "MMAction2"
TUNED = {f"tuned PyTorch, {how}": how for how in ("frozen", "fused", "compiled")}


def label(bench: Bench) -> None:
    bench.versions("tsn")
    if not (small := bench.home / "tsn-int8.tflite").exists():
        bench.ask("quantise", "bench-tsn", small, bench.drawn(20))
    long = bench.long_file(1080, 10 if bench.quick else 300)
    workers = {
        "zoo": bench.ours("inference:Model", name="bench-tsn"),
        INT8: bench.ours("inference:Model", name=small),
        PLAIN: bench.peer("labelling:Tsn"),
        **{name: bench.peer("labelling:Tsn", tuned=how) for name, how in TUNED.items()},
        MMACTION: bench.peer("mmaction2:Tsn"),
    }
    targets = {PLAIN: bench.target(3, 1.8)} | dict.fromkeys(TUNED, bench.target(1.2, 1.1))
    with closing(workers):
        for name in (list(TUNED)[-1], MMACTION):  # one needs a C++ compiler, and the other may not import
            try:
                workers[name].call("label", bench.clips[0])
            except Failed as error:
                workers.pop(name).close()
                print(f"\nSkipping {name}, which does not run here: {str(error).splitlines()[-1]}")
        for what, files in [
            (f"{len(bench.clips)} short clips", bench.clips * bench.rounds(3)),
            (f"a 1080p file of {long.stat().st_size / 1e6:.0f} MB", [long] * bench.rounds(5)),
        ]:
            results = race(workers, [("label", file) for file in files], warm_up=bench.rounds(3))
            tables.comparison(f"File to label, TSN-R50, 8×224², on {what}:", results, targets)
            for name in filter(results.__contains__, TUNED):
                ratio = tables.median(results[name]) / tables.median(results[INT8])
                verdict = tables.at_least(ratio, bench.target(2, None)) or "none"
                print(f"\nIn int8 it is {ratio:.2f}× as fast as {name} (target {verdict}).")


def forward(bench: Bench) -> None:
    names = ["mdn-small"] if bench.quick else bench.ask("clip_models")
    bench.versions(*names)
    gauges = {"TensorFlow": bench.ours("arithmetic:Gauge"), "PyTorch": bench.peer("arithmetic:Gauge")}
    rates: dict[str, float] = {}
    measured = []
    with closing(gauges):
        for name in names:
            version = f"bench-{name}"
            with closing({name: bench.ours("inference:Model", name=version)}) as model:
                about = model[name].call("about", bench.clips[0]).value
                precision = about["precision"]
                readings = [gauge.call("rate", precision).value for gauge in gauges.values()]
                rates[precision] = max(rates.get(precision, 0), *readings)
                passes = race(model, [("forward",)] * bench.rounds(7))[name]
                labels = race(model, [("label", clip) for clip in bench.clips[:5]], warm_up=1)[name]
            command = [ZOO, "predict", bench.clips[0], "--model", version]
            cold = race_commands({name: command}, 1, warm_up=0)[name]
            measured.append((name, about, passes, labels, cold))
    rows = []
    for name, about, passes, labels, cold in measured:
        flops = int((bench.home / f"{name}.flops").read_text())
        share = 100 * flops / tables.median(passes) / rates[about["precision"]]
        rows.append(
            [
                *(f"`{name}`", about["shape"], f"{flops / 1e9:.1f}", *tables.timing(passes)),
                *(f"{share:.0f}% of {about['precision']}", tables.at_least(share, 70, "%")),
                *(tables.duration(tables.median(result)) for result in (labels, cold)),
            ]
        )
    best = " and ".join(f"{rate / 1e9:,.0f} GFLOP/s in {precision}" for precision, rate in rates.items())
    header = ["Model", "Input", "GFLOP", *tables.TIMING, "Share", "Target", "File to label", "Cold command"]
    tables.table(f"Forward pass of one clip. The CPU's best matrix rate was {best}:", header, rows)
