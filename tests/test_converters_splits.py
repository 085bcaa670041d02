import random
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

from zoo.converters import Clip, assign_splits, canonical_split
from zoo.errors import ZooError


def make(count, label="run", split=None, group=lambda index: None):
    names = [f"{split}/{label}/{index}.mp4" for index in range(count)]
    return [Clip(Path(name), name, label, split, group(index)) for index, name in enumerate(names)]


def sizes(clips):
    counts = Counter(clip.split for clip in clips)
    return counts["train"], counts["validation"], counts["test"]


def sides(clips):
    found = defaultdict(set)
    for clip in clips:
        found[clip.group or clip.name].add(clip.split)
    return found


@pytest.mark.parametrize(
    ("count", "expected"),
    [(1, (1, 0, 0)), (2, (1, 1, 0)), (3, (1, 1, 1)), (6, (4, 1, 1)), (100, (70, 15, 15))],
)
def test_each_class_is_split_on_its_own(count, expected):
    clips = assign_splits(make(count) + make(200, "walk"))
    assert sizes(clips[:count]) == expected
    assert sizes(clips[count:]) == (140, 30, 30)


def test_actors_that_span_classes_stay_on_one_side():
    clips = assign_splits(c for label in "abc" for c in make(60, label, group=lambda i: f"actor{i % 20}"))
    assert Counter(split for splits in sides(clips).values() for split in splits) == {
        "train": 14,
        "validation": 3,
        "test": 3,
    }


@pytest.mark.parametrize("seed", range(5))
def test_a_dominant_group_stays_in_training(seed):
    clips = make(42, group=lambda i: "big" if i > 1 else str(i))
    assert sizes(assign_splits(clips, seed)) == (40, 1, 1)


@pytest.mark.parametrize("seed", range(100))
def test_any_dataset_keeps_groups_whole_and_classes_in_training(seed):
    rng = random.Random(seed)
    groups = [None, *map(str, range(rng.randint(1, 12)))]
    clips = [
        c for label in "abcd" for c in make(rng.randint(1, 15), label, group=lambda _: rng.choice(groups))
    ]
    result = assign_splits(clips, seed)
    assert [replace(clip, split=None) for clip in result] == clips
    assert all(len(splits) == 1 for splits in sides(result).values())
    assert {clip.label for clip in result if clip.split == "train"} == set("abcd")
    rng.shuffle(clips)
    assert set(assign_splits(clips, seed)) == set(result)


def test_the_seed_changes_the_split():
    assert assign_splits(make(50), 0) != assign_splits(make(50), 1)


def test_new_videos_move_few_others():
    assert len(set(assign_splits(make(500))) - set(assign_splits(make(505)))) <= 5


def test_validation_is_cut_from_training_only():
    test = make(30, split="test")
    result = assign_splits(make(100, split="train") + test)
    assert sizes(result) == (85, 15, 30)
    assert result[100:] == test


@pytest.mark.parametrize("splits", [["train", "validation"], ["test"], ["validation"], []])
def test_given_splits_stay(splits):
    clips = [clip for split in splits for clip in make(20, split=split)]
    assert assign_splits(clips) == clips


def test_blank_splits_go_to_training_unless_their_group_is_held_out():
    clips = make(1, split="validation", group=str) + make(3, group=str)
    assert [clip.split for clip in assign_splits(clips)] == ["validation", "validation", "train", "train"]


def test_faults_in_given_splits_are_reported(news):
    assign_splits(make(1, split="train", group=lambda _: "ann") + make(1, "hop", "test", lambda _: "ann"))
    assert "two sides, which makes scores too high: ann" in news.text
    assert "no training clip for hop" in news.text


def test_split_names():
    names = ["VAL", " valid ", "Training", "test_set"]
    assert list(map(canonical_split, names)) == ["validation", "validation", "train", "test"]
    with pytest.raises(ZooError, match="'trian'"):
        canonical_split("trian")
