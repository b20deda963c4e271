"""Sizes beyond which input is refused. docs/data.md lists them for users."""

AUDIO_HOURS = 24
SAMPLE_RATES = (1_000, 768_000)
MATRIX_VALUES = 1 << 29
MATRIX_COLUMNS = 10_000
TABLE_BYTES = 256 << 20
CONF_BYTES = 1 << 20
CONF_DEPTH = 16
MODEL_BYTES = 2 << 30
DESCRIPTION_BYTES = 16 << 20  # of a model.yaml
GRAMMAR_BYTES = 1 << 20
GRAMMAR_DEPTH = 50  # brackets inside brackets
GRAMMAR_WORDS = 5_000  # in the graph, where a word counts once for each node that it leads to
GRAMMAR_STEPS = 200_000  # of writing the rules out, which bounds the time and the arcs
TAKE_SECONDS = 10  # of a word to enrol
VOICE_SECONDS = 600  # of a take to record, or of a voice to enrol
KEYWORD_SECONDS = 4  # of speech
STRING_SECONDS = 300
SEARCH_CELLS = 1 << 29  # frames x states, for one string
SWEEP_SETUPS = 1000
FOLDS = 1000
