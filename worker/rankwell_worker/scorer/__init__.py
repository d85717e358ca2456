"""Scoring with saved versions: for the web app as a server, and for `rankwell score`."""
