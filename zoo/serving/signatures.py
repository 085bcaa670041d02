"""The names that a version's SavedModel and its clients agree on."""

DEFAULT = "serving_default"
JPEG = "jpeg"
RAW = "raw"
STEP = "step"
JPEG_STEP = "jpeg_step"
FEATURES = "features"
CARD = "card"
# A signature must have an input, so `card` takes one string for each copy that it is to give.
CARD_INPUT = "any"
