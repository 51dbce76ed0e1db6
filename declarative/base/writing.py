"""Facts about writing systems."""

# Thai, Lao, Burmese, Khmer, Japanese and Chinese, for a regular expression's brackets. A watch's stored names of pages
# depend on it.
SCRIPTS_WITHOUT_SPACES = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
