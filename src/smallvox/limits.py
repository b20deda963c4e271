"""Sizes beyond which input is refused. docs/data.md lists them for users."""

AUDIO_HOURS = 24
SAMPLE_RATES = (1_000, 768_000)
MATRIX_VALUES = 1 << 29
MATRIX_COLUMNS = 10_000
TABLE_BYTES = 256 << 20
CONF_BYTES = 1 << 20
CONF_DEPTH = 16
MODEL_BYTES = 2 << 30
