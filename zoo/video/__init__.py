"""Video files and folders of frames, as timed RGB arrays."""

from zoo.video.files import frame_files, is_image_file, is_video_file
from zoo.video.reading import VideoInfo, frames, probe, sample

__all__ = ["VideoInfo", "frame_files", "frames", "is_image_file", "is_video_file", "probe", "sample"]
