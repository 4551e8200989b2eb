"""Language models and grammars: estimating them, their files, and binding them to a lexicon."""
