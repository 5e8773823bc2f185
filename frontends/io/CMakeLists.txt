# Files, decks and pictures.
