"""Video files and folders of frames, as timed RGB arrays."""

from zoo.video.files import frame_files, is_image_file, is_video_file

__all__ = ["frame_files", "is_image_file", "is_video_file"]
