"""Draw the README's picture: new clips under the labels that the demo's model gives them.

zoo demo && python docs/draw_demo.py
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import zoo
from zoo.demo import figures

model, rng, clips = zoo.load("demo", clips=len(figures.ACTIONS)), np.random.default_rng(1), []
with tempfile.TemporaryDirectory() as folder:
    clip, labelled = Path(folder, "clip.mp4"), Path(folder, "labelled.mp4")
    for action in figures.ACTIONS:
        figures.write_clip(clip, action, rng)
        zoo.overlay(clip, labelled, model.predict(clip))
        clips.append([pixels for _, pixels in zoo.video.frames(labelled)])

rows = [Image.fromarray(row) for row in np.concatenate(clips, axis=2)]
rows = [row.resize((2 * row.width, 2 * row.height), Image.Resampling.BICUBIC) for row in rows]
palette = rows[0].quantize(32)
first, *rest = (row.quantize(palette=palette, dither=Image.Dither.NONE) for row in rows)
first.save(
    Path(__file__).with_name("demo.gif"),
    save_all=True,
    append_images=rest,
    duration=1000 / figures.RATE,
    loop=0,
)
