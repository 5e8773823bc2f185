# Tests of files, decks and pictures.
