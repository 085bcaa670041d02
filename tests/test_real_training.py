import numpy as np
import pytest

import zoo
from zoo.training.evaluation import clip_outputs


@pytest.mark.real
@pytest.mark.hub
def test_a_model_of_real_clips_labels_files_as_it_labels_records(shared, tmp_path):
    data = shared / "data/ucf101_10"
    classes = ("PullUps", "PushUps", "TrampolineJumping")
    rows = [
        f"{path.relative_to(data)},{name},{'test' if int(path.name[-10:-8]) <= 7 else 'train'}"
        for name in classes
        for path in sorted((data / name).glob("*_c0[12].avi"))
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["video,label,split", *rows]))
    records = zoo.convert(data, tmp_path / "records", annotations=tmp_path / "labels.csv")
    assert zoo.train(records, "tsn", "gym", backbone="resnet18", frames=4).metrics["top1"] > 0.7
    predictor, clips = zoo.load("gym"), records.clips("test")
    from_records = np.take(classes, clip_outputs(predictor, clips)["logits"].argmax(1))
    from_files = [best.label for best, *_ in predictor.predict_many(data / clip.name for clip in clips)]
    assert np.mean(from_records == from_files) >= 0.95
