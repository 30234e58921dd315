"""Things that offer a patch. None of them judges it."""
